"""The page of a leaderboard: what a paper would state about it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from prefelicit.rating import PairedComparisonModel
from prefelicit.reports.drawing import draw_by_rank
from prefelicit.reports.page import Page
from prefelicit.tables.rankings import Rankings

_MOST_GROUPS = 5
_MOST_CROSSED = 30  # items in the matrix of wins, and in the table of differences
_MODELS = {"logit": "Bradley-Terry", "probit": "Thurstone"}
# Each unit's name, a lead, and how often that lead wins.
_UNITS = {
    "logit": ("logits", 1, "73%"),
    "probit": ("probits", 1, "84%"),
    "jod": ("JOD", 1, "75%"),
    "elo": ("Elo points", 191, "75%"),
}


def rating_report(
    rater: PairedComparisonModel | Mapping[Hashable, PairedComparisonModel],
    source: str | None = None,
    *,
    confidence: float = 0.95,
    reference: Hashable = None,
    unit: str | None = None,
) -> Page:
    """Return a page with a fitted rater's leaderboard, differences, wins, judges and fit.

    `rater` may be several by name, as from `fit_each`. `reference` and `unit` are as for
    `leaderboard`.
    """
    page = Page("Leaderboard", source)
    for name, each in (rater if isinstance(rater, Mapping) else {None: rater}).items():
        _Sections(page, each, name, confidence, reference, unit and unit.lower()).add()
    return page


@dataclass(frozen=True)
class _Sections:
    """One scale's part of the page. With a `name`, it is one section among those of others."""

    page: Page
    rater: PairedComparisonModel
    name: Hashable
    level: float
    reference: Hashable
    unit: str | None

    def add(self) -> None:
        board = self.rater.leaderboard(
            self.level, reference=self.reference, unit=self.unit, rank_intervals=True
        )
        # Two digits of a typical error are all that the data support.
        typical = board["se"][board["se"] > 0].median()
        decimals = int(np.clip(np.nan_to_num(1 - np.floor(np.log10(typical))), 0, 4))
        if self.name is not None:
            self.page.section(str(self.name))
        self._method(board)
        self._strengths(board, decimals)
        self._pairs(board.iloc[:_MOST_CROSSED], decimals)
        if self.rater._judges is not None:
            self._section(
                "Judges",
                "A reliability of 1 is typical, 0 is random and -1 is reversed. Weight is what "
                "each answer counted for. Agreement is the share that side with the others' "
                "scale, and bias the share for the first item beyond what the items explain.",
            )
            judges = self.rater.judges().dropna(axis=1, how="all")
            counts = judges.pop("n_answers").round().astype(int)
            self.page.table(judges.assign(answers=counts), decimals=2)
        if len(terms := self.rater.coef_table(self.level, unit=self.unit)):
            self._section(
                "Other terms",
                "These are in units of strength. A side effect, such as playing at home, adds to "
                "the first item's lead. A threshold is the lead at which the next grade begins.",
            )
            self.page.table(terms, decimals=decimals)

    def _section(self, heading: str, text: str) -> None:
        if self.name is None:
            self.page.section(heading, text)
        else:
            self.page.text(f"{heading}. {text}")

    def _method(self, board: pd.DataFrame) -> None:
        rater, data = self.rater, self.rater._data
        count = round(float(data.weights.sum()))
        if isinstance(data, Rankings):
            facts = {"rankings": count, "model": "Plackett-Luce"}
        else:
            facts = {
                "comparisons": count,
                "model": _MODELS[rater._link],
                "grades": rater.n_options_,
            }
        judges = {"judges": rater.n_judges_} if rater.n_judges_ else {}
        reliability = {"scale's reliability": f"{rater.scale_reliability():.2f}"}
        self.page.facts({"items": len(board), **judges, **facts, **reliability})
        self.page.text(f"{_prior(rater)} {_clustering(rater)} {_fit(rater)}")
        if (n_groups := board["group"].max()) > 1:
            self.page.note(
                f"The items fall into {n_groups:,} groups with no comparison between them. "
                "Strengths and ranks can be compared only within a group."
            )

    def _strengths(self, board: pd.DataFrame, decimals: int) -> None:
        unit, lead, chance = _UNITS[self.unit or self.rater._link]
        origin = "the average item" if self.reference is None else str(self.reference)
        self._section(
            "Strengths",
            f"In {unit}, with {origin} at 0. Where there are no ties, a lead of {lead} means "
            f"winning {chance} of the time. Bars and likely ranks are {100 * self.level:g}% "
            "intervals. To tell whether two items differ, use the interval of their difference.",
        )
        best, worst = board["rank_low"].astype(str), board["rank_high"].astype(str)
        board = board.assign(likely_ranks=best.where(best == worst, best + " to " + worst))
        columns = ["rank", "strength", "low", "high", "likely_ranks"]
        n_groups = board["group"].max()
        for group, items in board[board["group"] <= _MOST_GROUPS].groupby("group"):
            if n_groups > 1:
                self.page.text(f"Group {group}: {len(items):,} items.")
            self.page.table(items[columns], bar="strength", decimals=decimals)
            if len(items) > 20 and self.name is None:
                draw = partial(draw_by_rank, table=items, value="strength")
                self.page.figure(draw, "The items, from best to worst.")
        if n_groups > _MOST_GROUPS:
            self.page.text("The smaller groups.")
            rest = board.loc[board["group"] > _MOST_GROUPS, ["group", *columns]]
            self.page.table(rest, decimals=decimals)

    def _pairs(self, top: pd.DataFrame, decimals: int) -> None:
        among = f", among the first {len(top)}" * (len(top) < len(self.rater.items_))
        self._section(
            "Differences",
            f"Each item's lead over the next{among}. Where the interval holds 0, the comparisons "
            "do not settle the order of the two.",
        )
        pairs = np.column_stack([top.index[:-1], top.index[1:]])[np.diff(top["group"]) == 0]
        leads = self.rater.differences(pairs, self.level, unit=self.unit)
        leads.index = pd.Index([f"{a} over {b}" for a, b in pairs], name="pair")
        self.page.table(leads[["difference", "low", "high"]], bar="difference", decimals=decimals)
        self._section(
            "Wins",
            f"How often each row's item beat each column's{among}. A tie is half a win each, and a "
            "dash is a pair that never met.",
        )
        wins, numbers = self.rater.wins(top.index.tolist()), range(1, len(top) + 1)
        wins = wins.where(wins.to_numpy() + wins.to_numpy().T > 0).set_axis(numbers, axis=1)
        wins.index = pd.Index([f"{k}. {item}" for k, item in enumerate(top.index, 1)], name="item")
        self.page.table(wins, decimals=int((wins % 1 > 0).any(axis=None)))


def _prior(rater: PairedComparisonModel) -> str:
    if not np.isfinite(rater.prior_width_):
        return "There is no prior: these are maximum-likelihood estimates."
    learned = ", learned from the data" * (rater.prior == "auto")
    trend = " Its mean follows who met whom." * bool(rater._posterior.trend.size)
    width = f"{rater.prior_width_:.2f} {_UNITS[rater._link][0]}"
    return f"Strengths have a normal prior of width {width}{learned}.{trend}"


def _clustering(rater: PairedComparisonModel) -> str:
    if not rater.n_judges_:
        return "Errors are not clustered: all answers count as independent."
    weights = np.ones(1) if rater._judges is None else rater._judges.weight
    if (weights == 1).all():
        return "Errors are clustered by judge, and all judges count equally."
    return (
        "Errors are clustered by judge. Judges are weighed by their reliability, and "
        f"{(weights < 0.5).sum():,} count for under half."
    )


def _fit(rater: PairedComparisonModel) -> str:
    statistic, df, pvalue = rater.deviance_test()
    if np.isnan(pvalue):
        return "These data allow no test of fit."
    p = "p < 0.001" if pvalue < 0.001 else f"p = {pvalue:.3f}"
    verdict = "Some pairs depart from one scale" if pvalue < 0.05 else "No misfit shows"
    return f"{verdict}: the deviance is {statistic:,.1f} on {df:,} degrees of freedom, {p}."
