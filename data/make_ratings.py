"""Write the synthetic samples for ratings and scales: matches.csv and tasting.csv.

Run `python data/make_ratings.py`. Every name and result is made up.
"""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

CLUBS = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Oak", "Rowan", "Willow"]
TEAS = {"Assam": 1.0, "Ceylon": 0.7, "Sencha": 0.2, "Oolong": 0.0, "Rooibos": -0.4, "Nettle": -1.5}
TASTERS = 30


def matches(rng: np.random.Generator) -> pd.DataFrame:
    """Two seasons of a league with home advantage, and one guest who wins its only match."""
    form = dict(zip(CLUBS, rng.normal(0, 0.35, len(CLUBS)), strict=True))
    rows = []
    for home, away in [*permutations(CLUBS, 2)] * 2:
        at_home = int(rng.random() < 0.9)
        lead = form[home] - form[away] + 0.2 * at_home
        rows.append((home, away, *rng.poisson(1.3 * np.exp([lead, -lead])), at_home))
    rows.append(("Yew", "Oak", 3, 0, 0))
    table = pd.DataFrame(rows, columns=["a", "b", "goals_a", "goals_b", "home"])
    table["outcome"] = (table.goals_a - table.goals_b).clip(-2, 2)
    return table


def tasting(rng: np.random.Generator) -> pd.DataFrame:
    """How many tasters preferred the row's tea to the column's. Some pairs are unanimous."""
    liking = np.array(list(TEAS.values()))
    wins = np.triu(rng.binomial(TASTERS, special.ndtr(liking[:, None] - liking)), 1)
    return pd.DataFrame(wins + np.tril(TASTERS - wins.T, -1), index=TEAS, columns=TEAS)


if __name__ == "__main__":
    folder = Path(__file__).parent
    matches(np.random.default_rng(0)).to_csv(folder / "matches.csv", index=False)
    tasting(np.random.default_rng(0)).to_csv(folder / "tasting.csv")
