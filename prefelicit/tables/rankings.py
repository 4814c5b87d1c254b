"""Rankings of named items, from a table with one row for each item of each ranking."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints
from prefelicit.tables.codes import factorize
from prefelicit.tables.errors import InputError, Position, Setting, Tell
from prefelicit.tables.frames import as_pandas
from prefelicit.tables.match_columns import MatchColumns, find_sides
from prefelicit.tables.missing_codes import is_code
from prefelicit.tables.roles import find_roles
from prefelicit.tables.slates import read_slates
from prefelicit.tables.tally import Tally, id_texts, number_items, read_judges, tally_rows
from prefelicit.tables.values import read_numbers, refuse_rows

MAX_RANKED_PAIRS = 10_000_000
MAX_TIED = 100


@dataclass(frozen=True)
class Rankings:
    """The entries of some rankings: one ranking after another, each with its best entry first."""

    items: np.ndarray  # sorted ids
    entrants: Ints  # each entry's item
    below: Ints  # how many entries of its ranking each one beat
    lengths: Ints  # of each ranking
    weights: Floats  # of each ranking
    sides: Floats  # (entries, p)
    judges: Ints | None  # of each ranking
    judge_ids: np.ndarray | None = None

    @property
    def later(self) -> Ints:
        """How many entries of its ranking follow each one, tied or not."""
        return np.repeat(np.cumsum(self.lengths), self.lengths) - np.arange(len(self.below)) - 1

    def pairs(self) -> tuple[Ints, Ints, Tally]:
        """Pair each entry with every later one of its ranking, in the order of the former's item.

        Return the two entries of each pair, and the pairs as comparisons.
        """
        order = np.argsort(self.entrants, kind="stable")
        counts = self.later[order]
        upper = np.repeat(order, counts)
        from_last = np.repeat(np.cumsum(counts), counts) - np.arange(len(upper)) - 1
        lower = np.repeat(order + counts, counts) - from_last
        ranking = np.repeat(np.arange(len(self.lengths)), self.lengths)[upper]
        comparisons = Tally(
            self.items,
            first=self.entrants[upper],
            second=self.entrants[lower],
            levels=(from_last < self.below[upper]).view(np.int8),
            weights=self.weights[ranking],
            sides=self.sides[upper] - self.sides[lower],
            judges=None if self.judges is None else self.judges[ranking],
            as_a=None,
            sizes=np.ones(1),
            zero_one=False,
        )
        return upper, lower, comparisons

    def wins(self) -> Tally:
        """Return who beat whom. It has a maximum-likelihood estimate just when the rankings do."""
        pairs = self.pairs()[2]
        won = pairs.levels > 0
        first, second, levels = pairs.first[won], pairs.second[won], pairs.levels[won]
        judges = None if pairs.judges is None else pairs.judges[won]
        tallied = tally_rows(first, second, levels, pairs.weights[won], pairs.sides[won], judges)
        return Tally(self.items, *tallied[:-1], None, pairs.sizes, pairs.zero_one, self.judge_ids)


def read_rankings(
    table: Any,
    query: Hashable,
    item: Hashable,
    rank: Hashable,
    weight: Hashable = None,
    judge: Hashable = None,
    side: Sequence[Hashable] = (),
) -> tuple[Rankings, list[Any]]:
    """Return the rankings, and the headers of their side effects.

    The arguments are those of `PairedComparisonModel.fit_rankings`. Rankings that have no weight,
    or put no item above another, are left out, and so are the items that only they hold.
    """
    if not isinstance(table := as_pandas(table), pd.DataFrame):
        raise ValueError(f"The rankings must be a DataFrame, not {type(table).__name__}.")
    named = {"query": query, "item": item, "rank": rank, "weight": weight}
    roles = find_roles(table.columns, named)
    # Where each judge gives one ranking, one column is both the query and the judge.
    judge = find_roles(table.columns, named | {"query": None, "judge": judge}).get("judge")
    user = None if judge == roles["query"] else judge
    side = find_sides(table.columns, roles, side)
    slates = read_slates(
        table[[*roles.values()] + [user] * (user is not None)],
        roles["query"],
        user=user,
        rank=roles["rank"],
        weight=roles.get("weight"),
        available=False,
    )
    queries, below = slates.queries, slates.gains.astype(np.intp)
    weights = np.ones(len(table)) if slates.weights is None else slates.weights
    is_ordered = np.bincount(queries, below) > 0
    rows = np.flatnonzero(is_ordered[queries] & (weights > 0))
    if not len(rows):
        raise ValueError(f"No ranking puts one item above another. Check {query!r} and {rank!r}.")
    if n_flat := (~is_ordered).sum():
        warnings.warn(
            f"Of {len(is_ordered):,} rankings, {n_flat:,} put no item above another, and are left "
            "out.",
            stacklevel=3,
        )
    try:
        items, entrants = _read_items(table[roles["item"]], queries)
        judges, ids = (None, None) if judge is None else read_judges(table[judge])
    except InputError as error:
        raise error.located(table.index) from None
    sides = np.empty((len(table), len(side)))
    for place, name in enumerate(side):
        sides[:, place] = read_numbers(table[name])
        refuse_rows(table[name], np.isnan(sides[:, place]), "is blank", "It is a side effect.")

    rows = rows[np.lexsort((entrants[rows], -below[rows], queries[rows]))]
    starts = np.flatnonzero(np.diff(queries[rows], prepend=-1))
    present, entrants = np.unique(entrants[rows], return_inverse=True)
    if judges is not None and ids is not None:
        kept, judges = np.unique(judges[rows[starts]], return_inverse=True)
        # One judge leaves nothing to cluster.
        judges, ids = (judges, ids[kept]) if len(kept) > 1 else (None, None)
    lengths = np.diff(starts, append=len(rows))
    weights = weights[rows[starts]]
    rankings = Rankings(
        items[present], entrants, below[rows], lengths, weights, sides[rows], judges, ids
    )
    check_size(rankings)
    return rankings, side


def usable_entries(
    table: pd.DataFrame, query: str, item: str, rank: str, named: MatchColumns, tell: Tell
) -> pd.DataFrame:
    """Return a file's rows that name a ranking and an item. A code for no rank becomes a blank."""
    roles = find_roles(table.columns, {"query": query, "item": item, "rank": rank})
    ranks = table[roles["rank"]]
    table = table.assign(**{roles["rank"]: ranks.mask(is_code(ranks, named.codes))})
    faults = {f"no {roles[role]!r}": table[roles[role]].isna() for role in ("query", "item")}
    return named.leave_out(table, faults, tell)


def check_size(rankings: Rankings) -> None:
    """Refuse rankings that would take too much memory or time, before they are paired."""
    later, below = rankings.later, rankings.below
    if later.sum() > MAX_RANKED_PAIRS:
        raise ValueError(
            f"The rankings hold {later.sum():,} pairs of items, and the limit is "
            f"{MAX_RANKED_PAIRS:,}. The longest has {rankings.lengths.max():,} items."
        )
    if (n_tied := (later - below)[below > 0].max(initial=0) + 1) > MAX_TIED:
        raise ValueError(
            f"{n_tied:,} items of one ranking are tied. The limit is {MAX_TIED}, except in last "
            "place."
        )


def _read_items(column: pd.Series, queries: Ints) -> tuple[np.ndarray, Ints]:
    codes, ids = factorize(column)
    items, places = number_items(ids, id_texts(codes, ids, "ranked"))
    entrants = places[codes]
    is_repeat = pd.Index(queries.astype(np.int64) * len(items) + entrants).duplicated()
    if is_repeat.any():
        row = int(is_repeat.argmax())
        raise InputError(
            f"{items[entrants[row]].item()!r} has a second place in one ranking, at ",
            Position(row),
            ". If several people ranked that query, name their column with ",
            Setting("judge"),
            ".",
            column=column.name,
        )
    return items, entrants
