import numpy as np
import pytest

from prefelicit.tables.queries import combine_codes


@pytest.mark.parametrize("n_codes", [3, 1000])
@pytest.mark.parametrize("in_order", [False, True])
def test_pairs_are_numbered_in_sorted_order(n_codes, in_order):
    pairs = np.random.default_rng(0).integers(-1, n_codes, (50, 2)).tolist()
    pairs = sorted(pairs) if in_order else pairs
    distinct = sorted({*map(tuple, pairs)})
    expected = [distinct.index(tuple(pair)) for pair in pairs]
    assert combine_codes(*np.array(pairs).T).tolist() == expected
