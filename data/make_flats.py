"""Write flats.csv, the synthetic options for `prefelicit ask`.

Run `python data/make_flats.py`. Every flat is made up.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

STREETS = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Oak", "Rowan", "Willow"]


def flats(rng: np.random.Generator) -> pd.DataFrame:
    """Forty flats whose rent rises with their size and falls with the commute."""
    names = [" ".join(words) for words in product(STREETS, ["Road", "Lane", "Court", "Row"])]
    size, commute = rng.integers(30, 110, len(names)), rng.integers(8, 60, len(names))
    rent = (550 + 9 * size - 6 * commute + rng.normal(0, 120, len(names))).round(-1).astype(int)
    outside = rng.choice(["nothing", "balcony", "garden"], len(names), p=[0.45, 0.35, 0.2])
    columns = {"name": names, "rent": rent, "size": size, "commute": commute, "outside": outside}
    return pd.DataFrame(columns)


if __name__ == "__main__":
    flats(np.random.default_rng(0)).to_csv(Path(__file__).parent / "flats.csv", index=False)
