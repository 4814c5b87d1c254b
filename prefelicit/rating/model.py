"""Strengths of named items from graded comparisons (Bradley-Terry, Thurstone) or rankings."""

import warnings
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.graded import GradedLikelihood, cut_points, level_probabilities
from prefelicit.core.links import LINKS
from prefelicit.core.threads import block_threads
from prefelicit.rating.evaluability import NotEvaluableError, examine, number_groups
from prefelicit.rating.judges import judge_headers, number_judges, ranking_judge, split_judges
from prefelicit.rating.options import choose
from prefelicit.rating.posterior import Posterior, blurred, set_up
from prefelicit.rating.prior import fit_items
from prefelicit.rating.reliability import fit_judges, weighted
from prefelicit.rating.summaries import RatingSummaries
from prefelicit.tables.codes import factorize
from prefelicit.tables.errors import InputError, Setting
from prefelicit.tables.frames import as_pandas
from prefelicit.tables.grades import Scale, read_answers, read_weights
from prefelicit.tables.rankings import Rankings, read_rankings
from prefelicit.tables.recoding import as_recoded, offers_margins, refuse_recoded
from prefelicit.tables.tally import Tally, id_texts, read_tally, split_columns
from prefelicit.tables.weights import as_counts


class PairedComparisonModel(RatingSummaries, ClassifierMixin, BaseEstimator):
    """Rate named items from paired comparisons with any number of options, or from rankings.

    P(grade ≤ k) = F(threshold_k - (strength_a - strength_b + sides · coef + advantage)).

    Parameters
    ----------
    link : "logit" (Bradley-Terry) or "probit" (Thurstone).
    n_options : "auto", or a number down to which the outer grades are merged. "auto" keeps every
        grade that occurs, except that with `prior=None` it runs Algorithm 1 (`select_options`).
    prior : "auto" for a Gaussian prior on the strengths whose width is learned, a number for its
        standard deviation, or None for the exact maximum-likelihood estimate. None raises
        `NotEvaluableError` if that estimate does not exist.
    scale : how to read `y`: "auto", "signed" (0 is a tie), "binary" (0 means that b won), or a
        list of the grades, which lets `y` hold their places 0..k.
    advantage : whether to fit a constant lead of side a, such as playing at home or being shown
        first.
    weigh_judges : whether to weigh judges by their reliability, where they are named and the data
        show that they differ. See `judges`. With `prior=None` they always count equally.

    Attributes
    ----------
    items_ : (n_items,) the sorted ids.
    strengths_ : (n_items,) summing to zero within each group.
    groups_ : (n_items,) 1 for the largest set of linked items, 2 for the next, and so on.
    thresholds_ : (n_options_ - 1,) the cut points, ascending and symmetric about zero.
    coef_ : one for each side effect, in its own units.
    advantage_ : side a's lead between equals; 0 unless it was fitted.
    n_judges_ : the number of judges by which standard errors are clustered; 0 if they are not.
    classes_ : (n_options_,) the grades that are predicted. A merged grade has its mildest label.
    n_options_, options_reason_ : the number of options that was fitted, and why.
    prior_width_ : the prior's standard deviation; infinite for `prior=None`.
    log_likelihood_ : at the estimate, weighted, without the prior.

    Examples
    --------
    >>> games = [["Ayr", "Bath"], ["Bath", "Cork"], ["Cork", "Ayr"], ["Ayr", "Cork"]]
    >>> model = PairedComparisonModel().fit(games, [1, 1, -1, 0])
    >>> model.leaderboard().index.tolist()
    ['Ayr', 'Bath', 'Cork']
    """

    def __init__(
        self,
        link: str = "logit",
        n_options: int | str = "auto",
        prior: float | str | None = "auto",
        scale: Scale = "auto",
        advantage: bool = False,
        weigh_judges: bool = True,
    ) -> None:
        self.link = link
        self.n_options = n_options
        self.prior = prior
        self.scale = scale
        self.advantage = advantage
        self.weigh_judges = weigh_judges

    def fit(self, X: Any, y: Any, sample_weight: Any = None, judge: Any = None) -> Self:
        """Fit to one comparison a row.

        Parameters
        ----------
        X : (n, 2 + p) the ids of a and b, then any side effects in a's favour, such as 1 where a
            plays at home, -1 where b does and 0 on neutral ground.
        y : (n,) signed grades: positive prefers a and 0 is a tie. Only 0 and 1 mean "a won".
        sample_weight : (n,) how many comparisons each row counts as; fractions are allowed.
            Shares, which add up to 1, are scaled to average 1.
        judge : (n,) who made each comparison. Judges are then weighed, and errors clustered. By
            default it is X's column `judge` or `user`, if there is one; False ignores that.
        """
        width = self._width()
        X, column = split_judges(as_pandas(X))
        judge = column if judge is None else judge
        judges = None if judge is None or judge is False else number_judges(judge)
        if np.ndim(sample_weight) == 1:
            sample_weight = _counts(read_weights(sample_weight, len(sample_weight)))
        data = read_tally(
            _with_ones(X) if self.advantage else X, y, sample_weight, self.scale, judges
        )
        if self.advantage and data.levels.all() and not np.ptp(data.sides[:, -1]):
            raise InputError(
                "The same side won every comparison, as in a list of winners and losers, so ",
                Setting("advantage"),
                " cannot be estimated.",
            )
        self._fit(data, width, bool if np.asarray(y).dtype == bool else int)
        self._name_features(X.columns if isinstance(X, pd.DataFrame) else [None])
        self.classes_: np.ndarray = as_recoded(self.classes_, y, self.scale)
        refuse_recoded(self, X, y)
        return self

    def fit_rankings(
        self,
        table: Any,
        query: Hashable = "query",
        item: Hashable = "item",
        rank: Hashable = "rank",
        *,
        weight: Hashable = None,
        judge: Hashable = None,
        side: str | Sequence[Hashable] = (),
    ) -> Self:
        """Fit the Plackett-Luce model to rankings. It then predicts pairs, as after `fit`.

        Parameters
        ----------
        table : one row for each item of each ranking, in any order. The rest name its columns.
        query : rows that share it, and the judge, are one ranking.
        item : the item's id.
        rank : 1 is the best. Equal ranks leave their order unknown, and a blank is below all.
        weight : how many rankings this one counts as; the same in all its rows.
        judge : who ranked. Judges are then weighed, and errors clustered. By default it is the
            column `judge` or `user`, if there is one; False ignores that.
        side : numbers that add to an item's strength in that row, such as 1 at home. To predict
            a pair, give a's value less b's.

        Examples
        --------
        >>> races = {"query": [1, 1, 1, 2, 2], "item": [*"xyzzy"], "rank": [1, 2, 3, 2, 1]}
        >>> PairedComparisonModel().fit_rankings(pd.DataFrame(races)).leaderboard().index.tolist()
        ['x', 'y', 'z']
        """
        width = self._width()
        if self.link != "logit":
            raise InputError("Rankings have no probit model. Use ", Setting("link", "logit"), ".")
        if self.advantage:
            advice = Setting("advantage"), ". Name a column with ", Setting("side"), "."
            raise InputError("Rankings have no side a, and so no ", *advice)
        side = [side] if isinstance(side, str) else side
        if judge is None:
            judge = ranking_judge(as_pandas(table), query, [item, rank, weight, *side])
        judge = None if judge is False else judge
        rankings, side = read_rankings(table, query, item, rank, weight, judge, side)
        rankings = replace(rankings, weights=_counts(rankings.weights))
        self._fit(rankings.wins(), width, int, rankings if rankings.lengths.max() > 2 else None)
        self._name_features(["item_a", "item_b", *side])
        return self

    @available_if(offers_margins)
    def decision_function(self, X: Any) -> Floats:
        """Return each row's margin in a's favour. An item never seen has strength zero."""
        return self._margins(*self._read_pairs(X))

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each grade in `classes_`, of shape (n, n_options_).

        It is averaged over what is unknown about the strengths, except with `prior=None`.
        """
        pairs = self._read_pairs(X)
        link, margins = LINKS[self._link], self._margins(*pairs)
        if self._predicts_plainly or self.prior_width_ == np.inf:
            return level_probabilities(link, margins, self.thresholds_)
        variances = self._posterior.margin_variances(*pairs)
        return level_probabilities(blurred(link, variances[:, None]), margins, self.thresholds_)

    def predict(self, X: Any) -> np.ndarray:
        """Return the median grade, which for two grades is the likelier."""
        check_is_fitted(self)
        if self.n_options_ == 2:
            places = (self._margins(*self._read_pairs(X)) > 0).astype(int)
        elif self._predicts_plainly:
            places = self.predict_proba(X).argmax(axis=1)
        else:
            places = (self.predict_proba(X).cumsum(axis=1) < 0.5).sum(axis=1)
        return self.classes_[places]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return 1 - Kendall distance: the share of rows whose predicted sign is the true one."""
        predicted = self.predict(X)
        answers = read_answers(self, y)
        return 1 - answers.kendall_distance(predicted, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _fit(
        self, tally: Tally, width: float | None, label_type: type, rankings: Rankings | None = None
    ) -> None:
        """Fit to the comparisons, or to the `rankings` whose wins they are."""
        tally, reason = self._settle_options(tally, exact=width == np.inf)
        n, data = len(tally.items), rankings or tally
        groups = np.zeros(n, dtype=np.intp) if width == np.inf else number_groups(tally)
        design, likelihood, units, _ = set_up(data, groups, self.link)
        self._judges = None
        with block_threads():
            if data.judges is None:
                fit = fit_items(design, likelihood, width)
            else:
                weigh = self.weigh_judges and width != np.inf
                fit, self._judges = fit_judges(data, groups, self.link, width, weigh)
        mode = fit.mode
        if not mode.converged:
            warnings.warn(
                f"The ratings did not converge in {mode.n_iter} steps. Try prior='auto'.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self.items_, self.groups_ = tally.items, groups + 1
        self.strengths_ = design.graph.centre(fit.design.strengths(mode.coef))
        effects = mode.coef[n : n + len(units)] / units
        self.coef_ = effects[:-1] if self.advantage else effects
        self.advantage_ = float(effects[-1]) if self.advantage else 0.0
        self.thresholds_ = cut_points(mode.thresholds, tally.ties)
        self.n_options_, self.options_reason_ = tally.n_options, reason
        self.classes_ = tally.scale.labels(label_type)
        self.prior_width_ = float(fit.precision[0] ** -0.5) if fit.precision[0] else np.inf
        self.log_likelihood_ = -mode.terms.loss
        if isinstance(likelihood, GradedLikelihood) and not tally.levels.any():
            log_p = likelihood.log_probability(mode.margins, mode.thresholds)
            self.log_likelihood_ = float(tally.weights @ log_p[:-1])
        self.n_iter_ = mode.n_iter
        self.n_features_in_ = 2 + len(self.coef_)
        # Only a model from an earlier file predicts its mode, and without the uncertainty.
        self._data, self._link, self._predicts_plainly = data, self.link, False
        self._keep_posterior(fit.design.trend, fit.precision, fit.extra_variance, fit.inflation)

    def _keep_posterior(
        self, trend: Floats, precision: Floats, extra_variance: Floats, inflation: float
    ) -> None:
        effects = np.append(self.coef_, self.advantage_)[: self._data.sides.shape[1]]
        self._posterior = Posterior(
            self._data if self._judges is None else weighted(self._data, self._judges.weight),
            self._link,
            self.groups_ - 1,
            self.strengths_,
            effects,
            self.thresholds_[self.thresholds_ > 0],
            trend,
            precision,
            extra_variance,
            inflation,
        )

    def _name_features(self, names: Collection[Any]) -> None:
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(list(names))

    def _width(self) -> float | None:
        """Check the parameters, and return the prior's width: None if it is to be learned."""
        if self.link not in LINKS:
            raise ValueError(f"link must be 'logit' or 'probit', not {self.link!r}.")
        prior = self.prior
        if prior is None or prior == "auto":
            return np.inf if prior is None else None
        if isinstance(prior, bool) or not isinstance(prior, Real) or not float(prior) > 0:
            raise ValueError(f"prior must be 'auto', None or a positive width, not {prior!r}.")
        return float(prior)

    def _settle_options(self, data: Tally, exact: bool) -> tuple[Tally, str]:
        if self.n_options != "auto":
            data = data.merged(self.n_options)  # type: ignore[arg-type]
            if exact and not (found := examine(data)):
                raise NotEvaluableError(found)
            return data, f"At most {self.n_options} options were asked for."
        if not exact:
            return data, "With a prior, every grade that occurs is kept."
        choice = choose(data)
        return data.merged(choice.n_options), choice.reason

    def _read_pairs(self, X: Any) -> tuple[Ints, Ints, Floats]:
        """Return the numbers of a and b, and the side effects. A new item's is n_items."""
        check_is_fitted(self)
        left, right, sides = split_columns(self._fitted_columns(X))
        if sides.shape[1] != len(self.coef_):
            raise ValueError(
                f"X has {sides.shape[1] + 2} features, but PairedComparisonModel is expecting "
                f"{self.n_features_in_} features as input."
            )
        if len(self._posterior.effects) > len(self.coef_):
            sides = np.column_stack([sides, np.ones(len(sides))])
        places = {str(item): place for place, item in enumerate(self.items_.tolist())}

        def numbers(column: Any, which: str) -> Ints:
            codes, distinct = factorize(column)
            ids = id_texts(codes, distinct, which)
            return np.array([places.get(id_, len(places)) for id_ in ids])[codes]

        return numbers(left, "first"), numbers(right, "second"), sides

    def _margins(self, a: Ints, b: Ints, sides: Floats) -> Floats:
        strengths = np.append(self.strengths_, 0.0)
        return strengths[a] - strengths[b] + sides @ self._posterior.effects

    def _fitted_columns(self, X: Any) -> Any:
        """Return a table's columns in the fitted order, so that side effects cannot be mixed up."""
        X = as_pandas(X)
        if not judge_headers(getattr(self, "feature_names_in_", [])):
            X = split_judges(X)[0]
        if not isinstance(X, pd.DataFrame) or not hasattr(self, "feature_names_in_"):
            return X
        names = self.feature_names_in_.tolist()
        absent = [name for name in names[2:] if name not in X.columns]
        if absent and X.columns.inferred_type == "string":
            raise ValueError(f"X has no column {absent[0]!r}, which was a side effect in fit.")
        if absent or X.columns.has_duplicates:
            return X
        return X[names if set(names) <= set(X.columns) else [*X.columns[:2], *names[2:]]]


def _counts(weights: Any) -> Any:
    """Return the weights as counts. They are shares if all of them make up about one answer."""
    return as_counts(weights) if len(weights) > 2 and weights.sum() < 1.5 else weights


def _with_ones(X: Any) -> pd.DataFrame:
    """Return X with the advantage as its last side effect."""
    left, right, sides = split_columns(X)
    return pd.DataFrame(dict(enumerate([left, right, *sides.T, 1.0])))
