"""Averaging the choice probabilities of slates over draws of each user's unknown tastes."""

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.draws import BLOCK_CELLS, drawn_values, mean_softmax, normal_draws
from prefelicit.core.groups import Groups
from prefelicit.core.threads import map_blocks, row_blocks
from prefelicit.preference.judged import Judged
from prefelicit.preference.monotone.copies import held_utilities
from prefelicit.preference.monotone.curves import Monotone
from prefelicit.preference.personal import People

_N_DRAWS = 256
# Single precision takes half the time, and keeps the order of utilities this far apart, this small.
_LEAST_GAP, _LARGEST_SIZE = 1e-3, 30.0


def mixed_probabilities(
    judged: Judged, slates: Groups, people: People, monotone: Monotone | None
) -> Floats:
    """Return each option's chance within its slate. Every draw keeps the directions given."""
    chances = np.empty(len(judged.utility))

    def average(block: tuple[Ints, type]) -> None:
        rows, precision = block
        roots = people.roots(judged.users[rows[:, 0]], judged.features[rows]).reshape(rows.size, -1)
        draws: Floats = normal_draws(roots.shape[1], _N_DRAWS).astype(precision, copy=False)
        if monotone is None:
            drawn = drawn_values(judged.utility[rows.ravel()], roots, draws)
        else:
            drawn = held_utilities(monotone, judged, rows, roots, draws)
        chances[rows] = mean_softmax(drawn.reshape(*rows.shape, -1))

    spreads = np.sqrt(np.einsum("nd,nd->n", judged.features, judged.features))
    is_large = np.maximum(spreads, np.abs(judged.utility)) > _LARGEST_SIZE
    blocks = []
    for rows in slates.by_size():
        utility = np.sort(judged.utility[rows])
        is_delicate = (utility[:, 1:] - utility[:, :-1] < _LEAST_GAP).any(axis=1)
        is_delicate |= is_large[rows].any(axis=1)
        most = max(BLOCK_CELLS // _N_DRAWS // rows.shape[1], 2)
        for alike, precision in (rows[~is_delicate], np.float32), (rows[is_delicate], np.float64):
            if len(alike):
                blocks += [(alike[part], precision) for part in row_blocks(len(alike), most)]
    list(map_blocks(average, blocks))
    return chances
