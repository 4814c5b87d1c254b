"""The estimator for expert panels."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from prefelicit.core.arrays import Floats
from prefelicit.panel.constants import fit_without_constants
from prefelicit.panel.correlation import level_correlation
from prefelicit.panel.estimates import Fit
from prefelicit.panel.groups import Subjuries, find_groups, widened
from prefelicit.panel.joint_map import fit_joint_map
from prefelicit.panel.jury import Jury
from prefelicit.panel.posterior import fit_posterior
from prefelicit.panel.ranges import read_ranges
from prefelicit.panel.reversals import Reversals, find_reversals, fit_turned_round
from prefelicit.panel.scale import Scale
from prefelicit.panel.table import check_scores, id_columns, read_panel

MIN_PEOPLE = 4


class ExpertPanelModel(RegressorMixin, BaseEstimator):
    """Levels of projects, authors and experts, from the scores that experts gave to projects.

    A project's level lies around its author's with spread p. A score lies around the project's
    level with spread q / E, where E is the expert's level.

    Parameters
    ----------
    method : {"posterior", "map"}
        "posterior" gives posterior means with intervals. It averages Vorobev's model, whose
        levels are marks of the scale, with one that has continuous levels and harsh or lenient
        experts. "map" is Vorobev's joint maximum, which has no intervals.
    scale : (low, high) or (low, high, step), optional
        A score off the stated scale is an error. By default the scale is read from the scores.
    author_levels : (lowest, highest), optional
        For "map": the range of authors' levels, by default the scale's.
    expert_levels : (lowest, highest)
        For "map": the range of experts' levels, which are one apart.
    p, q : float or list of float, optional
        For "map": a fixed value or the candidates, in units of the score.
    max_iter : int
        The most sweeps over the scores before a ConvergenceWarning.

    Attributes
    ----------
    scale_ : (low, high, step)
    p_, q_ : float
        The spreads, in units of the score. With "posterior", q is the typical expert's, whose
        level is therefore 1.
    n_iter_ : int
    log_probability_, is_exact_, p_candidates_, q_candidates_
        For "map": the maximum, whether every case was searched, and what p and q were chosen from.

    Examples
    --------
    >>> X = pd.DataFrame({"expert": list("xyzxyzxyz"), "project": list("AAABBBCCC")})
    >>> panel = ExpertPanelModel(scale=(1, 5)).fit(X, [4, 5, 4, 1, 2, 2, 3, 4, 3])
    >>> list(panel.projects().index)
    ['A', 'C', 'B']
    >>> panel.experts()["offset"].idxmax()  # the most lenient
    'y'
    """

    def __init__(
        self,
        method: str = "posterior",
        *,
        scale: Sequence[float] | None = None,
        author_levels: Sequence[float] | None = None,
        expert_levels: Sequence[float] = (1, 5),
        p: float | Sequence[float] | None = None,
        q: float | Sequence[float] | None = None,
        max_iter: int = 300,
    ) -> None:
        self.method = method
        self.scale = scale
        self.author_levels = author_levels
        self.expert_levels = expert_levels
        self.p = p
        self.q = q
        self.max_iter = max_iter

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit to one score a row. `X` has the columns expert, project and, optionally, author.

        An expert's repeated scores of a project count as their mean; with "map", each counts.
        """
        if self.method not in ("posterior", "map"):
            raise ValueError(f"method must be 'posterior' or 'map', not {self.method!r}.")
        if not isinstance(self.max_iter, int | np.integer) or self.max_iter < 1:
            raise ValueError(f"max_iter must be a positive whole number, not {self.max_iter!r}.")
        jury, scale, ids = read_panel(X, y, self.scale)
        n_scores = np.bincount(jury.project)
        means = jury.by_project(jury.scores) / n_scores
        for name in ("log_probability_", "is_exact_", "p_candidates_", "q_candidates_"):
            self.__dict__.pop(name, None)  # of an earlier fit by "map"
        self._is_map = self.method == "map"
        self._n_scores = {"project": n_scores, "expert": np.bincount(jury.expert)}
        self._reversals: Reversals | None = None
        if self._is_map:
            self._fit = self._fit_map(jury, scale, means)
        else:
            jury = jury.without_repeats()
            self._reversals = find_reversals(jury)
            fit = partial(fit_without_constants, fit=partial(fit_posterior, max_iter=self.max_iter))
            self._fit = fit_turned_round(jury, self._reversals.is_reversed, fit)
        self._groups: Subjuries | None = find_groups(jury)
        if self._groups is not None:
            self._fit = replace(
                self._fit, estimates=widened(self._fit.estimates, jury, self._groups)
            )
        self._scale, self._ids, self._author_of = scale, ids, jury.author
        self._mean_scores = scale.from_steps(means)
        self.scale_ = (scale.low, scale.high, scale.step)
        self.p_, self.q_ = self._fit.p * scale.step, self._fit.q * scale.step
        self.n_iter_ = self._fit.n_iter
        if self._groups is not None:
            warnings.warn(self._groups.describe(), stacklevel=2)
        if self._reversals is not None and self._reversals.is_reversed.any():
            warnings.warn(self._reversals.describe(ids["expert"].texts), stacklevel=2)
        if not self._fit.converged:
            message = f"The levels had not settled after {self.n_iter_} sweeps. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Floats:
        """Return the score that each row's expert is expected to give its project.

        A new expert counts as a typical one. A new project has its author's level, or the
        panel's where the author is new too.
        """
        check_is_fitted(self)
        found = {role: self._ids[role].find(column) for role, column in id_columns(X).items()}
        # Position -1 is a new id, and each of the predictors' tables ends with that case.
        by_author = np.where(found["author"] < 0, -1, len(self._author_of) + found["author"])
        row = np.where(found["project"] < 0, by_author, found["project"])
        steps = [predictor.predict(found["expert"], row) for predictor in self._fit.predictors]
        return self._scale.from_steps(self._fit.weights @ np.array(steps))

    def projects(self, confidence: float = 0.95) -> pd.DataFrame:
        """Return the projects, best first: level, se, low, high, n_scores, mean_score, author.

        Where groups of projects share no expert, they come group by group, with a column `group`.
        """
        check_is_fitted(self)
        columns = self._level_columns(self._fit.estimates.projects, confidence)
        columns |= {"n_scores": self._n_scores["project"], "mean_score": self._mean_scores}
        if authors := self._ids["author"]:
            names = np.append(authors.index().to_numpy(object), [None])
            columns["author"] = names[np.minimum(self._author_of, len(authors))]
        return self._table("project", columns)

    def authors(self, confidence: float = 0.95) -> pd.DataFrame:
        """Return the authors, best first: level, se, low, high, n_projects. Empty without any."""
        check_is_fitted(self)
        columns = self._level_columns(self._fit.estimates.authors, confidence)
        columns["n_projects"] = np.bincount(self._author_of)[: len(self._ids["author"])]
        return self._table("author", columns)

    def experts(self, confidence: float = 0.95) -> pd.DataFrame:
        """Return the experts, most precise first: level, low, high, spread, offset, n_scores.

        `spread` is q / level. `offset`, with `offset_se`, is how much higher than the other
        experts this one scores. Both are in units of the score. `reliability` is near 1 for
        one who follows the others, 0 for noise and -1 for a scale used backwards. Where
        `reversed`, the scores were turned round, and the other columns describe them so.
        """
        check_is_fitted(self)
        log_spread, variance = self._fit.estimates.log_spreads
        offset, offset_variance = self._fit.estimates.offsets
        spread, step = np.exp(log_spread), self._scale.step
        level = self._fit.q / spread
        reach = np.exp(self._quantile(confidence) * np.sqrt(variance))
        columns = {
            "level": level.round(12),
            "low": level / reach,
            "high": level * reach,
            "spread": step * spread,
            "offset": step * offset,
            "offset_se": step * np.sqrt(offset_variance),
            "n_scores": self._n_scores["expert"],
        }
        if (found := self._reversals) is not None:
            columns |= {"reliability": found.reliability, "reversed": found.is_reversed}
        return self._table("expert", columns)

    def author_expert_correlation(self, confidence: float = 0.95) -> pd.Series:
        """Return how people's levels as authors and as experts correlate.

        A person is an id that occurs in both columns. The result holds `correlation`, `low`,
        `high` and `n_people`. It corrects for the errors in both levels, which attenuate the plain
        correlation of the two tables.
        """
        check_is_fitted(self)
        _check_confidence(confidence)
        as_expert = self._ids["expert"].find(pd.Series(self._ids["author"].texts, dtype=object))
        both = as_expert >= 0
        if both.sum() < MIN_PEOPLE:
            raise ValueError(
                f"A correlation needs at least {MIN_PEOPLE} people whose id occurs as an author "
                f"and as an expert, and this panel has {both.sum()}."
            )
        log_spread, variance = self._fit.estimates.log_spreads[:, as_expert[both]]
        level = np.exp(variance / 2 - log_spread)
        experts = np.array([level, level**2 * np.expm1(variance)])
        found = level_correlation(self._fit.estimates.authors[:, both], experts, confidence)
        return pd.Series([*found, both.sum()], ["correlation", "low", "high", "n_people"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _fit_map(self, jury: Jury, scale: Scale, means: Floats) -> Fit:
        ranges = read_ranges(jury, scale, self.author_levels, self.expert_levels, self.p, self.q)
        check_scores(scale.from_steps(jury.scores), scale, on_marks=True)
        found = fit_joint_map(jury, ranges, means, self.max_iter)
        self.log_probability_, self.is_exact_ = found.log_probability, found.is_exact
        self.p_candidates_, self.q_candidates_ = scale.step * ranges.p, scale.step * ranges.q
        return found.fit

    def _quantile(self, confidence: float) -> float:
        """Return Student's quantile, because the spreads are themselves estimated."""
        _check_confidence(confidence)
        freedom = max(self._n_scores["project"].sum() / 2, 3)
        return float(stdtrit(freedom, (1 + confidence) / 2))

    def _level_columns(self, moments: Floats, confidence: float) -> dict[str, np.ndarray]:
        scale = self._scale
        level, se = scale.from_steps(moments[0]), scale.step * np.sqrt(moments[1])
        reach = self._quantile(confidence) * se
        low, high = np.clip([level - reach, level + reach], scale.low, scale.high)
        return {"level": level, "se": se, "low": low, "high": high}

    def _table(self, role: str, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        table = pd.DataFrame(columns, self._ids[role].index())
        if self._is_map:
            table = table.drop(
                columns=["se", "low", "high", "offset", "offset_se"], errors="ignore"
            )
        if self._groups is None or role == "author":
            return table.sort_values("level", ascending=False, kind="stable")
        table["group"] = 1 + (self._groups.projects if role == "project" else self._groups.experts)
        # An expert's precision is measured within the group, and so compares across groups.
        by = ["group", "level"] if role == "project" else ["level"]
        return table.sort_values(by, ascending=[name == "group" for name in by], kind="stable")


def _check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence!r}.")
