"""Lines on the map: encoded polylines and lists of points, measured many at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prefelicit.core.arrays import Floats, Ints

_METRES_A_DEGREE = 111_195.0
# A polyline writes a number five bits to a character; the sixth bit says that more follow.
_OFFSET, _MORE, _BITS = 63, 32, 31
_FINAL = bytes(range(_OFFSET, _OFFSET + _MORE))
_CONTINUING = bytes(range(_OFFSET + _MORE, _OFFSET + 2 * _MORE))
_MOST_CHARACTERS = 8


class Polyline(NamedTuple):
    data: bytes
    digits: int
    n_points: int


Points = tuple[tuple[float, float], ...]
"""Pairs of latitude and longitude."""

Shape = Polyline | Points


def polyline(encoded: str | None, digits: int) -> Polyline | None:
    """Return None for text that is no line. The totals do not need one, so that is no error."""
    if not encoded or not encoded.isascii():
        return None
    data = encoded.encode()
    finals = data.translate(None, _CONTINUING)
    if len(finals) % 2 or data[-1] not in _FINAL or finals.translate(None, _FINAL):
        return None
    return Polyline(data, digits, len(finals) // 2)


def polyline_near(encoded: str | None, latitude: float | None, digits: int) -> Polyline | None:
    """Read a polyline of unstated precision: `digits`, unless its first latitude needs another."""
    if (line := polyline(encoded, digits)) is None:
        return None
    first = 0
    for place, character in enumerate(line.data[:_MOST_CHARACTERS]):
        first |= (character - _OFFSET & _BITS) << 5 * place
        if character in _FINAL:
            break
    first //= 2
    if first and latitude and abs(latitude) > 0.01:
        digits = round(math.log10(first / abs(latitude)))
    elif first > 90 * 10**digits:
        digits += 1
    return line._replace(digits=digits)


@dataclass(frozen=True)
class Traces:
    """Several shapes end to end, as n points."""

    points: Floats  # (2, n): latitudes and longitudes
    along: Floats  # (n,), increasing: metres from the first point of all
    firsts: Ints  # the position of each shape's first point
    lasts: Ints

    @classmethod
    def of(cls, shapes: Sequence[Shape]) -> "Traces":
        """Decode the shapes. One that is given several times is decoded once."""
        distinct = dict.fromkeys(shapes)
        encoded = [shape for shape in distinct if isinstance(shape, Polyline)]
        plain = [shape for shape in distinct if not isinstance(shape, Polyline)]
        listed = np.reshape([point for shape in plain for point in shape], (-1, 2))
        points = np.hstack([_decode(encoded), listed.T])
        sizes = np.array([*(line.n_points for line in encoded), *map(len, plain)])
        ends = sizes.cumsum()
        north, east = np.diff(points)
        east *= np.cos(np.radians(points[0, 1:]))
        steps = np.sqrt(north**2 + east**2) * _METRES_A_DEGREE
        steps[ends[:-1] - 1] = 1  # from one shape to the next
        places = {shape: place for place, shape in enumerate([*encoded, *plain])}
        order = [places[shape] for shape in shapes]
        return cls(points, np.append(0, steps.cumsum()), (ends - sizes)[order], ends[order] - 1)

    @property
    def lengths(self) -> Floats:
        return self.along[self.lasts] - self.along[self.firsts]

    def sample(self, spacing: float) -> tuple[Ints, Floats, Floats]:
        """Cut the shapes into pieces of at most `spacing` metres.

        Return each piece's shape, its length, and (2, pieces) metres north and east of 0°, 0°.
        """
        lengths = self.lengths
        counts = np.ceil(lengths / spacing).astype(int)
        owners = np.repeat(np.arange(len(counts)), counts)
        pieces = lengths[owners] / counts[owners]
        places = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        middles = self.along[self.firsts][owners] + (places + 0.5) * pieces
        north, east = (np.interp(middles, self.along, degrees) for degrees in self.points)
        east *= math.cos(math.radians(self.points[0].mean()))
        return owners, pieces, np.array([north, east]) * _METRES_A_DEGREE


def _decode(lines: list[Polyline]) -> Floats:
    """Return the (2, n) points of all the lines, by Google's encoded polyline algorithm."""
    if not lines:
        return np.empty((2, 0))
    codes = np.frombuffer(b"".join(line.data for line in lines), np.uint8) - _OFFSET
    lasts = np.flatnonzero(codes < _MORE)
    firsts = np.append(0, lasts[:-1] + 1)
    values = (codes[firsts] & _BITS).astype(np.int64)
    longer = np.flatnonzero(lasts > firsts)
    for place in range(1, _MOST_CHARACTERS):
        at = firsts[longer] + place
        values[longer] |= (codes[at] & _BITS).astype(np.int64) << 5 * place
        longer = longer[lasts[longer] > at]
    # The lowest bit is the sign, and each line adds up its steps from 0.
    sums = ((values >> 1) ^ -(values & 1)).reshape(-1, 2).T.cumsum(axis=1)
    sizes = np.array([line.n_points for line in lines])
    before = np.hstack([[[0], [0]], sums[:, sizes.cumsum()[:-1] - 1]])
    scales = np.repeat([10.0**line.digits for line in lines], sizes)
    return (sums - before.repeat(sizes, axis=1)) / scales
