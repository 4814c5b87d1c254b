"""What every router's answer becomes: routes made of legs, in seconds and metres.

None means that the answer does not say. A total that the router left out is derived from the legs.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise

from prefelicit.routes.fares import Fare
from prefelicit.routes.geometry import Shape, Traces

WALK, BICYCLE, CAR, FERRY = "walk", "bicycle", "car", "ferry"


@dataclass(slots=True)
class Leg:
    mode: str | None
    seconds: float | None
    metres: float | None
    is_transit: bool | None = False
    stays_on: bool = False  # the vehicle of the leg before goes on as another line
    is_hired: bool = False  # a taxi or a shared vehicle, whose price no fare includes
    line: str | None = None
    origin: str | None = None
    destination: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    shape: Shape | None = None


@dataclass(slots=True)
class Route:
    """The legs, and the totals that the router itself gave."""

    legs: list[Leg]
    source: str  # the key of the list or the plan that held it
    seconds: float | None = None
    walking: float | None = None
    waiting: float | None = None
    transfers: float | None = None
    metres: float | None = None
    turns: int | None = None
    fare: Fare | None = None
    start: datetime | None = None
    end: datetime | None = None
    shapes: list[Shape] = field(default_factory=list)  # where the legs have none of their own

    def departure(self) -> datetime | None:
        return self.start or (self.legs[0].start if self.legs else None)

    def arrival(self) -> datetime | None:
        return self.end or (self.legs[-1].end if self.legs else None)

    def total_seconds(self) -> float | None:
        if self.seconds is not None:
            return self.seconds
        if (elapsed := seconds_between(self.departure(), self.arrival())) is not None:
            return elapsed
        # The legs leave out the waits between them.
        return total([self._moving_seconds(), 0 if self._never_waits() else self.waiting])

    def walking_seconds(self) -> float | None:
        if not self.legs or any(leg.mode is None and not leg.is_transit for leg in self.legs):
            return self.walking
        street = [leg for leg in self.legs if not leg.is_transit]
        # Most versions of OpenTripPlanner count cycling and driving in their walking time.
        if self.walking is not None and all(leg.mode == WALK for leg in street):
            return self.walking
        if all(leg.mode == WALK for leg in self.legs):
            return self.total_seconds()
        return total(leg.seconds for leg in street if leg.mode == WALK)

    def waiting_seconds(self) -> float | None:
        if self.waiting is not None:
            return self.waiting
        whole, moving = self.total_seconds(), self._moving_seconds()
        if whole is None or moving is None:
            return 0 if self._never_waits() else None
        return max(whole - moving, 0)

    def changes(self) -> float | None:
        if not self.legs or any(leg.is_transit is None for leg in self.legs):
            return self.transfers
        # A total above the number of joints between vehicles cannot be right.
        joints = max(sum(leg.mode != WALK for leg in self.legs) - 1, 0)
        if self.transfers is not None and self.transfers <= joints:
            return self.transfers
        seated = sum(
            bool(before.is_transit and leg.is_transit and leg.stays_on)
            for before, leg in pairwise(self.legs)
        )
        return max(sum(bool(leg.is_transit) for leg in self.legs) - seated - 1, 0)

    def total_metres(self) -> float | None:
        if self.metres is not None or not self.legs:
            return self.metres
        return total(leg.metres for leg in self.legs)

    def main_mode(self) -> str | None:
        """Return the mode of the longest transit leg, or else of the longest leg not on foot."""
        if not self.legs:
            return None
        return max(
            self.legs,
            key=lambda leg: (
                bool(leg.is_transit),
                leg.mode != WALK,
                leg.metres or leg.seconds or 0,
            ),
        ).mode

    def _moving_seconds(self) -> float | None:
        return total(leg.seconds for leg in self.legs) if self.legs else None

    def _never_waits(self) -> bool:
        return len(self.legs) == 1 or {leg.is_transit for leg in self.legs} == {False}


def is_free(legs: list[Leg]) -> bool:
    """Whether a journey is all on foot or on one's own bicycle."""
    return bool(legs) and all(leg.mode in (WALK, BICYCLE) and not leg.is_hired for leg in legs)


def measure_legs(legs: Iterable[Leg]) -> None:
    """Give those of the legs that have no distance the length of their shape."""
    if unmeasured := [(leg, leg.shape) for leg in legs if leg.metres is None and leg.shape]:
        lengths = Traces.of([shape for _, shape in unmeasured]).lengths
        for (leg, _), length in zip(unmeasured, lengths.tolist(), strict=True):
            leg.metres = length


def seconds_between(start: datetime | None, end: datetime | None) -> float | None:
    return (end - start).total_seconds() if start and end and end >= start else None


def total(values: Iterable[float | None]) -> float | None:
    """Return the sum, or None if any part is unknown."""
    result = 0.0
    for value in values:
        if value is None:
            return None
        result += value
    return result
