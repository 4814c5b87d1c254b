"""The estimator: normalise, lift, classify."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from prefelicit.bases.fixed import FixedBasis
from prefelicit.bases.named import BASES
from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.ranks import rank_in_groups
from prefelicit.core.threads import block_threads
from prefelicit.preference.explanations import Explanations
from prefelicit.preference.fitted import is_named
from prefelicit.preference.guesses import Guessing, report_guesses
from prefelicit.preference.logistic import Settings, fit_logistic
from prefelicit.preference.positions import Positions, read_positions, with_variable
from prefelicit.preference.reader import Availability, TableReader
from prefelicit.preference.slates import judge_slates, set_apart
from prefelicit.preference.snapshots import on_snapshot
from prefelicit.preference.updates import Updates
from prefelicit.preference.voting import VotingModel
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.frames import as_pandas, has_names, pair_table, with_columns
from prefelicit.tables.grades import Scale
from prefelicit.tables.headers import take_columns
from prefelicit.tables.merged_cells import fill_queries
from prefelicit.tables.queries import combine_codes, read_queries
from prefelicit.tables.recoding import as_recoded, offers_margins, refuse_recoded
from prefelicit.tables.twin_order import refuse_misplaced_twins


class PreferenceClassifier(Explanations, Updates, ClassifierMixin, BaseEstimator):
    """Learn a utility of options' features from comparisons of pairs.

    One row of `X` is one comparison. Twin columns, such as `time_a` and `time_b`, are a feature of
    the two options; any other column is context. `y` is a signed grade: positive prefers a, 0 is a
    tie, ±2 is "much better". Booleans, or only 0 and 1, mean "a won". The logistic model is

        P(grade ≤ k) = σ(c_k - (u(a) - u(b))),    u(x) = (w + the user's tastes) · φ(x).

    Rows that share an index label and a winner are one choice among several options, and get the
    multinomial likelihood.

    Parameters
    ----------
    basis : "auto", "linear", "polynomial", "fourier", "haar", "spline" or a transformer
        The functions φ. "auto" chooses curves, interactions, kinks and effects of context from the
        data. The others see the numeric features scaled to [0, 1], and no context.
    dimension : int or None
        The number of functions of a polynomial, Fourier, Haar or spline basis.
    classifier : "logistic", "forest" or a scikit-learn classifier
        Other than "logistic", it sees the lifted difference, the pair's levels and the
        context, and has no personal tastes.
    C : "auto" or float
        The prior variance of each coefficient, as in `LogisticRegression`. "auto" learns one for
        each. `numpy.inf` is plain maximum likelihood, with no prior and so no personal tastes.
    user : str or None
        The column that identifies a person. A new or missing user gets the population's answer.
    monotonic : "auto", dict or None
        With `{"cost": -1}` a dearer copy of an option always scores lower. "auto", for the adaptive
        basis, presumes that of prices, durations and changes unless the data clearly deny it, and
        takes any other direction that they clearly show. Logistic only.
    position : str or None
        Twin columns that hold each option's place in the list shown. Its pull is learned, allowed
        for in `update`, and left out of every prediction. Logistic only.
    suffixes : pair of str
        The endings of a's and of b's columns.
    scale : "auto", "signed", "binary" or a list of grades
        How to read `y`. "signed" is for grades with no negative value, where 0 is a tie. A list,
        such as `[-1, 0, 1]`, also lets `y` hold their places, as ensembles recode it.
    random_state : int or None
        The forest's seed. The logistic model has no randomness.

    Attributes
    ----------
    classes_ : the grades, ascending, which label the columns of `predict_proba`.
    features_, context_ : unsuffixed column names.
    categories_ : dict from each categorical column to its levels.
    users_ : the known users' ids, as sorted text.
    directions_ : dict from each feature that is held monotonic to 1 (more is better) or -1.
    overruled_ : the features whose header suggests a direction that the data deny.
    coef_ : Series in the features' own units, for `basis="linear"`.
    position_effects_ : Series of the pull of each position, in logits.
    log_likelihood_ : of the training rows, for the logistic model.

    Examples
    --------
    >>> X = pd.DataFrame({"time_a": [20, 45, 30, 60], "time_b": [35, 25, 50, 40]})
    >>> model = PreferenceClassifier().fit(X, [1, -1, 1, -1])
    >>> model.rank(pd.DataFrame({"time": [50, 15, 90]}))["rank"].tolist()
    [2, 1, 3]
    """

    def __init__(
        self,
        basis: Any = "auto",
        dimension: int | None = None,
        classifier: Any = "logistic",
        C: float | str = "auto",
        user: str | None = None,
        monotonic: Mapping[str, int] | Literal["auto"] | None = "auto",
        *,
        position: str | None = None,
        suffixes: Sequence[str] = ("_a", "_b"),
        scale: Scale = "auto",
        random_state: Any = 0,
    ) -> None:
        self.basis = basis
        self.dimension = dimension
        self.classifier = classifier
        self.C = C
        self.user = user
        self.monotonic = monotonic
        self.position = position
        self.suffixes = suffixes
        self.scale = scale
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to one comparison a row. A weight of k counts as k copies of its row."""
        self._check_parameters()
        X = as_pandas(X)
        data = Comparisons.of(pair_table(X, self.suffixes, self.user), self.user, self.suffixes)
        data = data.require_users(self.user).answered(y, sample_weight, self.scale)
        if not data.grades.any():
            raise ValueError("Every comparison is a tie, so there is no preference to learn.")
        if not has_names(X):
            refuse_misplaced_twins(data.options.to_numpy(), data.grades)
        logistic, adaptive = is_named(self.classifier, "logistic"), is_named(self.basis, "auto")
        reader = TableReader.fit(
            data,
            self.suffixes,
            self.user,
            adaptive or not logistic,
            self.position,
            self.monotonic or (),
        )
        users, ids = data.user_codes()
        self.positions_ = None
        if logistic:
            self._fit_logistic(reader, data, users if ids else None, len(ids))
        else:
            pairs = reader.pairs(data)
            basis = FixedBasis(
                "linear" if adaptive else self.basis, self.dimension, reader.variables, pairs
            )
            self.model_ = VotingModel(
                self.classifier, basis, reader.variables, pairs, self.random_state
            )
        validate_data(self, X, skip_check_array=True)
        # `train --store` notes which stored answers a fit has seen. That ends with the fit.
        self.__dict__.pop("trained_on_", None)
        self.reader_ = reader
        self.users_ = np.array(ids, dtype=str)
        self.classes_ = as_recoded(data.scale.labels(np.asarray(y).dtype), y, self.scale)
        refuse_recoded(self, X, y)
        return self

    @available_if(offers_margins)
    @on_snapshot
    def decision_function(self, X: Any) -> Floats:
        """Return u(a) - u(b) for each row's user. Positive prefers a."""
        pairs = self._pairs(X)
        return self.model_.margins(*pairs)

    @available_if(
        lambda self: isinstance(self.classifier, str) or hasattr(self.classifier, "predict_proba")
    )
    @on_snapshot
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each grade in `classes_`."""
        pairs = self._pairs(X)
        return self.model_.probabilities(*pairs)

    @on_snapshot
    def predict(self, X: Any) -> np.ndarray:
        """Return the median grade, which for two grades is the likelier."""
        pairs = self._pairs(X)
        if len(self.classes_) == 2:
            return self.classes_[(self.model_.margins(*pairs) > 0).astype(int)]
        probabilities = self.model_.probabilities(*pairs)
        return self.classes_[(probabilities.cumsum(axis=1) < 0.5).sum(axis=1)]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return 1 minus the Kendall distance: the share of rows whose sign is right."""
        predicted = self.predict(X)
        return 1 - self._answers(y).kendall_distance(predicted, sample_weight)

    @on_snapshot
    def utility(self, options: Any, *, guesses: Guessing = "warn") -> Floats:
        """Return one number for each row of plain, unsuffixed columns. More is better."""
        check_is_fitted(self)
        table = self.reader_.option_table(options)
        users = self._user_codes(self.reader_.users(table), len(table))[1]
        encoded = self.reader_.options_to_rank(table, self.model_, users, guesses)
        return self.model_.utility(encoded, users)

    @on_snapshot
    def rank(
        self,
        options: Any,
        query: str | None = None,
        *,
        available: Availability = None,
        guesses: Guessing = "warn",
    ) -> pd.DataFrame:
        """Return the same rows with `utility`, and `rank` and `probability` within each query.

        Rank 1 is best. `probability` is the chance of being chosen, averaged over what is unknown
        about the user. Without `query`, each user's rows are one slate.

        `available` names a column of flags, or is found as in `pairs_from_choices`. An option that
        is not offered has no rank, and the probability 0.

        A gap that training never had counts as the feature's worst value. Such gaps, and values far
        beyond the training range, are named in a `GuessWarning`. `guesses="refuse"` raises
        `GuessError`, and "average" takes the mean without a word.
        """
        check_is_fitted(self)
        table = self.reader_.option_table(options)
        if not available and (slate := self.reader_.plain_slate(table, query, self.users_)):
            report_guesses([], guesses)
            (encoded, user), zeros = slate, np.zeros(len(table), dtype=int)
            utility, chances = judge_slates(self.model_, encoded, zeros + user, zeros)
            ranks = rank_in_groups(utility)
            return with_columns(table, utility=utility, rank=ranks, probability=chances)
        table = fill_queries(table, query, self.user, self.context_)
        users, known_users = self._user_codes(self.reader_.users(table), len(table))
        queries = np.zeros(len(table), dtype=int) if query is None else read_queries(table, query)
        offered = self.reader_.offered(table, available)
        # Query ids may restart for each user.
        slates = set_apart(combine_codes(queries, users), offered)
        encoded = self.reader_.options_to_rank(
            table, self.model_, known_users, guesses, slates, offered
        )
        utility, chances = judge_slates(self.model_, encoded, known_users, slates)
        ranks = rank_in_groups(utility, set_apart(queries, offered) if query is None else slates)
        if offered is not None:
            ranks, chances = pd.arrays.IntegerArray(ranks, ~offered), chances * offered
        return with_columns(table, utility=utility, rank=ranks, probability=chances)

    def __getstate__(self) -> dict[str, Any]:
        # Python hands over the live attributes, which an update could change during a long pickle.
        return dict(super().__getstate__())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags

    def _fit_logistic(
        self, reader: TableReader, data: Comparisons, users: Ints | None, n_users: int
    ) -> None:
        C = None if isinstance(self.C, str) else float(self.C)
        stated = None if isinstance(self.monotonic, str) else self.monotonic or {}
        settings = Settings(self.basis, self.dimension, C, stated)
        variables, places = reader.variables, None
        if self.position is not None:
            names = [self.position + suffix for suffix in self.suffixes]
            sides = read_positions(take_columns(data.options, names))
            self.positions_ = Positions.among(sides)
            variables = [*variables, self.positions_.variable(self.position, sides)]
            places = self.positions_.codes(sides)
        with block_threads():
            # The rows get no name here, so that they are freed once the fit has sorted them.
            self.model_, converged = fit_logistic(
                variables, _encoded(reader, data, users, places), n_users, settings
            )
        if self.positions_ is not None:
            self.model_, self.positions_.effects = self.model_.without_last_variable(variables)
        if not converged:
            cause = " The data may be separable: use C='auto' or a finite C." * (np.inf == C)
            warnings.warn(f"The fit did not converge.{cause}", ConvergenceWarning, stacklevel=3)

    def _check_parameters(self) -> None:
        names = ["auto", "linear", *BASES]
        if not (
            self.basis in names if isinstance(self.basis, str) else hasattr(self.basis, "transform")
        ):
            raise ValueError(
                f"basis must be {', '.join(names)} or a transformer, not {self.basis!r}."
            )
        if not (self.classifier in ("logistic", "forest") or hasattr(self.classifier, "fit")):
            raise ValueError(
                f"classifier must be logistic, forest or a classifier, not {self.classifier!r}."
            )
        if not (self.C == "auto" or (isinstance(self.C, Real) and self.C > 0)):
            raise ValueError(f"C must be 'auto' or a positive number, not {self.C!r}.")
        is_stated = isinstance(self.monotonic, Mapping)
        if not (is_stated or self.monotonic is None or is_named(self.monotonic, "auto")):
            raise ValueError(
                f"monotonic must be 'auto', None or like {{'cost': -1}}, not {self.monotonic!r}."
            )
        if is_stated and self.monotonic and not is_named(self.classifier, "logistic"):
            raise ValueError("Only classifier='logistic' can promise a monotonic utility.")
        if self.position is not None and not is_named(self.classifier, "logistic"):
            raise ValueError("Only classifier='logistic' can keep a position's effect apart.")


def _encoded(
    reader: TableReader, data: Comparisons, users: Ints | None, places: Floats | None
) -> EncodedPairs:
    """Return the training rows, with the codes of their positions as a last variable."""
    queries = None
    if not data.queries.is_unique:
        queries = data.query_codes(np.full(len(data), -1) if users is None else users)
    pairs = replace(reader.pairs(data), users=users, queries=queries)
    return pairs if places is None else with_variable(pairs, places)
