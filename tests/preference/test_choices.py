from copy import deepcopy

import numpy as np
import pytest

from prefelicit.core.pairs import EncodedPairs
from prefelicit.preference.choices import in_choices


@pytest.mark.parametrize("n_rows", [12, 24])
def test_rows_are_sorted_in_place_only_on_request(n_rows):
    random, rows = np.random.default_rng(0), np.arange(n_rows) % 12
    winners, losers = random.random((2, 4))[:, rows // 3], random.random((2, 12))[:, rows]
    a, b = np.where(rows % 2, [winners, losers], [losers, winners])
    data = EncodedPairs(a, b, np.where(rows % 2, 1, -1), None, queries=rows // 3)
    spare, expected = deepcopy(data), in_choices(data)
    np.testing.assert_equal(vars(data), vars(spare))
    result = in_choices(spare, overwrite=True)
    assert np.shares_memory(result.a, spare.a)
    np.testing.assert_equal(vars(result), vars(expected))
