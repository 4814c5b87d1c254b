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
from prefelicit.preference.choices import in_choices
from prefelicit.preference.explanations import Explanations
from prefelicit.preference.guesses import Guessing
from prefelicit.preference.logistic import Settings, fit_logistic
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.personal import NEW_USER
from prefelicit.preference.positions import Positions, read_positions, with_variable
from prefelicit.preference.reader import Availability, TableReader, position_headers
from prefelicit.preference.slates import judge_slates, set_apart
from prefelicit.preference.snapshots import UPDATING, on_snapshot
from prefelicit.preference.voting import VotingModel
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.encoding import Variable
from prefelicit.tables.frames import as_pandas, has_names, pair_table, with_columns
from prefelicit.tables.grades import Answers, Scale, read_answers, read_new_answers
from prefelicit.tables.headers import take_columns
from prefelicit.tables.ids import locate_ids, read_ids
from prefelicit.tables.merged_cells import fill_queries
from prefelicit.tables.queries import combine_codes, read_queries
from prefelicit.tables.recoding import as_recoded, offers_margins, refuse_recoded
from prefelicit.tables.twin_order import refuse_misplaced_twins


class PreferenceClassifier(Explanations, ClassifierMixin, BaseEstimator):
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
        logistic, adaptive = _is(self.classifier, "logistic"), _is(self.basis, "auto")
        reader = TableReader.fit(
            data,
            self.suffixes,
            self.user,
            adaptive or not logistic,
            self.position,
            self.monotonic or (),
        )
        users, ids = data.user_codes()
        pairs = reader.pairs(data)
        self.model_: UtilityModel | VotingModel
        self.positions_: Positions | None = None
        if logistic:
            queries = None if data.queries.is_unique else data.query_codes(users)
            pairs = replace(pairs, users=users if ids else None, queries=queries)
            self._fit_logistic(reader.variables, pairs, len(ids), data.options)
        else:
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

    def update(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        scale: Scale | None = None,
    ) -> Self:
        """Learn from new answers, changing only the tastes of the users who gave them.

        The users may be new. Each answer is added to what is known, so pass it only once. `y` is
        read on the fitted scale, unless `scale` is "signed" or "binary", which a 0 with no
        negative grade beside it may need. A win of a size that training never saw counts as the
        next size down, and an unforeseen tie as half a win each.

        Tastes may change between one call and the next, and then the older answers are set aside.
        The answers of one call count as given at once, in no order.

        Threads may update and predict at once: each sees all of an update, or none of it.
        """
        data = self._new_comparisons(X, y, sample_weight, scale).require_users(self.user)
        codes, ids = data.user_codes(self.users_)
        if (codes < 0).any():
            raise ValueError("update needs a model fitted with user=, and a user in every row.")
        answers = self._encode_answers(data, codes)
        by_user = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        batches = (in_choices(answers.take(rows)) for rows in by_user)
        self._learn(dict(zip(ids, batches, strict=True)))
        return self

    def forget(self, *users: Any) -> Self:
        """Erase these users' ids and tastes, so that they are strangers again.

        An unknown id is no error. What training learned about the population stays.
        """
        check_is_fitted(self)
        if not all(map(pd.api.types.is_scalar, users)):
            raise TypeError("forget takes each id as an argument of its own: forget(*ids).")
        with UPDATING:
            codes = self._user_codes(pd.Series(users, dtype=object), len(users))[1]
            if len(known := codes[codes != NEW_USER]):
                model = self.model_
                if isinstance(model, UtilityModel):
                    model = model.with_people(model.people.without(known))
                self.__dict__.update(users_=np.delete(self.users_, known), model_=model)
        return self

    def terms(self) -> pd.DataFrame:
        """Return what the model chose: each term's kind, columns, functions and degrees of freedom.

        A term with no degrees of freedom was shrunk away. Those under 0.05 are left out.
        """
        model, variables = self._logistic("terms"), self.reader_.variables
        rows = [
            (" × ".join(variables[index].name for index in inputs), kind, 1, freedom)
            for (kind, inputs), freedom in zip(model.basis.terms(), model.freedom, strict=True)
        ]
        table = pd.DataFrame(rows, columns=["term", "kind", "functions", "freedom"])
        table = table.groupby(["term", "kind"], as_index=False, sort=False).sum()
        return table[table["freedom"] >= 0.05].reset_index(drop=True)

    @property
    def coef_(self) -> pd.Series:
        model = self.model_
        if not (isinstance(model, UtilityModel) and _is(self.basis, "linear")):
            raise AttributeError("coef_ needs basis='linear' and the logistic classifier.")
        variables = [self.reader_.variables[index] for _, (index,) in model.basis.terms()]
        levels = {name: iter(levels) for name, levels in self.categories_.items()}
        names = [
            f"{each.name}={next(levels[each.name])}" if each.levels else each.name
            for each in variables
        ]
        return pd.Series(model.coef / [each.span for each in variables], names, name="coef")

    @property
    def log_likelihood_(self) -> float:
        if not isinstance(self.model_, UtilityModel):
            raise AttributeError("log_likelihood_ needs the logistic classifier.")
        return self.model_.log_likelihood

    @property
    def position_effects_(self) -> pd.Series:
        if self.positions_ is None:
            raise AttributeError("position_effects_ needs a model fitted with position=.")
        starts = pd.Index(self.positions_.starts, name=self.position)
        return pd.Series(self.positions_.effects, starts, name="effect")

    @property
    def directions_(self) -> dict[str, int]:
        monotone, variables = getattr(self.model_, "monotone", None), self.reader_.variables
        held = monotone.directions if monotone else []
        return {variables[each.variable].column: each.sign for each in held}

    @property
    def overruled_(self) -> list[str]:
        return [self.reader_.variables[at].column for at in getattr(self.model_, "overruled", [])]

    @property
    def features_(self) -> list[str]:
        return self.reader_.layout.features

    @property
    def context_(self) -> list[str]:
        return self.reader_.layout.context

    @property
    def categories_(self) -> dict[str, list[str]]:
        return {v.column: v.levels for v in self.reader_.variables if v.levels is not None}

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
        table = fill_queries(self.reader_.option_table(options), query, self.user, self.context_)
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
        self, variables: list[Variable], data: EncodedPairs, n_users: int, table: pd.DataFrame
    ) -> None:
        C = None if isinstance(self.C, str) else float(self.C)
        stated = None if isinstance(self.monotonic, str) else self.monotonic or {}
        settings = Settings(self.basis, self.dimension, C, stated)
        if self.position is not None:
            names = [self.position + suffix for suffix in self.suffixes]
            sides = read_positions(take_columns(table, names))
            self.positions_ = Positions.among(sides)
            variables = [*variables, self.positions_.variable(self.position, sides)]
            data = with_variable(data, self.positions_.codes(sides))
        with block_threads():
            self.model_, converged = fit_logistic(variables, data, n_users, settings)
        if self.positions_ is not None:
            self.model_, self.positions_.effects = self.model_.without_last_variable(variables)
        if not converged:
            cause = " The data may be separable: use C='auto' or a finite C." * (np.inf == C)
            warnings.warn(f"The fit did not converge.{cause}", ConvergenceWarning, stacklevel=3)

    def _new_comparisons(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None, scale: Scale | None
    ) -> Comparisons:
        self._logistic("update")
        new = read_new_answers(self, y, scale)
        data = self._comparisons(X).with_answers(new, sample_weight)
        return data if data.scale.ties else data.ties_as_half_wins()

    def _encode_answers(
        self, data: Comparisons, users: Ints, guesses: Guessing = "warn"
    ) -> EncodedPairs:
        """Return new answers as `UtilityModel.learn` takes them, once grouped into choices."""
        queries = None if data.queries.is_unique else data.query_codes(users)
        answers = replace(self.reader_.pairs(data, guesses), queries=queries)
        return with_variable(answers, self._position_offsets(data.options))

    def _learn(self, answers: dict[str, EncodedPairs]) -> None:
        """Add each user's answers to a copy of the tastes, and then put that copy in place."""
        with UPDATING:
            ids, model = self.users_, self._logistic("update")
            model = model.with_people(model.people.branch())
            for text, own in answers.items():
                user = int(np.searchsorted(ids, text))
                if user == len(ids) or ids[user] != text:
                    ids = np.concatenate([ids[:user], [text], ids[user:]])
                    model.people.insert(user)
                belief, converged = model.learn(model.people.belief(user), own)
                model.people.store(user, belief)
                if not converged:
                    message = f"The update of {text!r} did not converge."
                    warnings.warn(message, ConvergenceWarning, stacklevel=3)
            self.__dict__.update(users_=ids, model_=model)

    def _position_offsets(self, table: pd.DataFrame) -> Floats:
        headers = position_headers(table, self.position, self.reader_.layout.suffixes)
        if self.positions_ is None or not headers:
            return np.zeros((2, len(table)))
        return self.positions_.offsets(read_positions([table[header] for header in headers]))

    def _logistic(self, purpose: str) -> UtilityModel:
        check_is_fitted(self)
        if not isinstance(self.model_, UtilityModel):
            raise ValueError(f"{purpose} needs classifier='logistic'.")
        return self.model_

    def _comparisons(self, X: Any) -> Comparisons:
        check_is_fitted(self)
        return self.reader_.comparisons(X, type(self).__name__)

    def _answers(self, y: ArrayLike) -> Answers:
        return read_answers(self, y)

    def _pairs(self, X: Any) -> tuple[Floats, Floats, Ints]:
        data = self._comparisons(X)
        return *self.reader_.sides(data), self._user_codes(data.users, len(data))[1]

    def _user_codes(self, users: pd.Series | None, n_rows: int) -> tuple[Ints, Ints]:
        """Return each row's user as numbered in its table, and in `users_` or as NEW_USER."""
        codes, ids = (np.full(n_rows, -1), []) if users is None else read_ids(users, self.users_)
        places = np.append(locate_ids(ids, self.users_), -1)
        return codes, np.where(places < 0, NEW_USER, places)[codes]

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
        if not (is_stated or self.monotonic is None or _is(self.monotonic, "auto")):
            raise ValueError(
                f"monotonic must be 'auto', None or like {{'cost': -1}}, not {self.monotonic!r}."
            )
        if is_stated and self.monotonic and not _is(self.classifier, "logistic"):
            raise ValueError("Only classifier='logistic' can promise a monotonic utility.")
        if self.position is not None and not _is(self.classifier, "logistic"):
            raise ValueError("Only classifier='logistic' can keep a position's effect apart.")


def _is(setting: Any, name: str) -> bool:
    return isinstance(setting, str) and setting == name
