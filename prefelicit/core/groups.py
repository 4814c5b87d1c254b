"""Groups of consecutive rows, such as the rows of one choice or the options of one slate."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.core.threads import row_blocks

_FEW_CELLS = 2_000


class Groups:
    """`codes` numbers the groups from 0, in ascending order."""

    def __init__(self, codes: Ints) -> None:
        self.codes = codes
        self.starts = np.flatnonzero(run_starts(codes))
        self._blocks: dict[int, list[tuple[slice, Groups]]] = {}

    def __len__(self) -> int:
        return len(self.starts)

    def sum(self, values: Floats, weights: Floats | None = None) -> Floats:
        """Add up each group's rows, for values of shape (n,) or (n, m), times any (n,) weights."""
        if weights is not None and values.size > _FEW_CELLS and values.ndim > 1:
            members = self._members
            return sparse.csr_array((weights, members.indices, members.indptr)) @ values
        values = values if weights is None else (values.T * weights).T
        if values.size <= _FEW_CELLS:
            return np.add.reduceat(values, self.starts)
        return self._members @ values  # slower to set up than reduceat, but faster for each row

    def max(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.starts)

    def blocks(self, n_rows: int) -> list[tuple[slice, "Groups"]]:
        """Return runs of whole groups with about `n_rows` rows, each numbered from 0 again."""
        if len(self.codes) <= n_rows:
            return [(slice(0, len(self.codes)), self)]
        if n_rows not in self._blocks:
            cuts = [rows.start for rows in row_blocks(len(self.codes), n_rows)]
            firsts = np.unique(self.starts[self.codes[cuts]]).tolist()
            self._blocks[n_rows] = [
                (slice(start, stop), Groups(self.codes[start:stop] - self.codes[start]))
                for start, stop in pairwise([*firsts, len(self.codes)])
            ]
        return self._blocks[n_rows]

    def by_size(self) -> Iterator[Ints]:
        """Yield the rows of all the groups of each size, in shape (groups, size).

        >>> [rows.tolist() for rows in Groups(np.array([0, 0, 1, 2, 2])).by_size()]
        [[[2]], [[0, 1], [3, 4]]]
        """
        sizes = np.bincount(self.codes)
        for size in np.bincount(sizes).nonzero()[0]:
            yield self.starts[sizes == size, None] + np.arange(size)

    @cached_property
    def _members(self) -> sparse.csr_array:
        n_rows = len(self.codes)
        ones, bounds = np.ones(n_rows, np.float32), np.append(self.starts, n_rows)
        return sparse.csr_array((ones, np.arange(n_rows), bounds), shape=(len(self), n_rows))


def run_numbers(values: np.ndarray) -> Ints:
    """Number the runs of equal values from 0.

    >>> run_numbers(np.array([7, 7, 2, 7]))
    array([0, 0, 1, 2])
    """
    return np.cumsum(run_starts(values)) - 1


def run_starts(values: np.ndarray) -> Mask:
    """Mark the first of each run of equal values."""
    starts = np.ones(len(values), dtype=bool)
    starts[1:] = values[1:] != values[:-1]
    return starts
