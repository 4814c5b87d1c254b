"""What a fitted PreferenceClassifier believes, in its features' own units."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special
from sklearn.utils.validation import check_is_fitted

from prefelicit.core.arrays import Floats
from prefelicit.preference.contrasts import Contrasts, Probe, Step
from prefelicit.preference.fitted import Fitted
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.reader import Availability
from prefelicit.preference.shapley import find_opponents, shapley_values
from prefelicit.preference.slate_terms import SlateTerms
from prefelicit.preference.slates import set_apart
from prefelicit.preference.snapshots import on_snapshot
from prefelicit.tables.encoding import Variable
from prefelicit.tables.grades import Answers
from prefelicit.tables.merged_cells import fill_queries
from prefelicit.tables.queries import combine_codes, read_queries

_SMALLEST_PROBABILITY = 1e-6
_SHUFFLED_ROWS = 10_000
_MOST_SHUFFLES = 30

Units = Mapping[str, float] | None


class Explanations(Fitted):
    """The methods of PreferenceClassifier that explain it; docs/explaining.md has the method.

    A model keeps no training rows. So `X`, a table of options or of comparisons, says among which
    options to look. Without it, every other column stands at its training average.
    """

    @on_snapshot
    def explain(
        self, options: Any, query: str | None = None, *, available: Availability = None
    ) -> pd.DataFrame:
        """Return each feature's part in each option's lead or lag, for the rows of `rank`.

        A query's first option is compared with the runner-up, and every other with the first.
        `against` holds that option's label in the index, or a gap if there is no other. The
        parts are Shapley values, and add up to the difference in utility. Context, or the user,
        has a column only if it differs between options that are compared. An option that is not
        offered is compared with none.
        """
        check_is_fitted(self)
        reader, table = self.reader_, self.reader_.option_table(options)
        table = fill_queries(table, query, reader.user, reader.layout.context)
        users, known_users = self._user_codes(reader.users(table), len(table))
        queries = np.zeros(len(table), dtype=int)
        if query is not None:
            queries = combine_codes(read_queries(table, query), users)
        offered = reader.offered(table, available)
        queries = set_apart(queries, offered)

        def utility(rows: Floats) -> Floats:
            return self.model_.utility(rows[:-1], rows[-1].astype(int))

        encoded = reader.options_to_rank(table, self.model_, known_users, "warn", queries, offered)
        encoded = np.vstack([encoded, known_users])
        opponents = find_opponents(encoded, utility(encoded), queries)
        # A number and the marker of its gaps share a column, and so are one player.
        columns = pd.Series([*(variable.column for variable in reader.variables), reader.user])
        players, names = columns.factorize(use_na_sentinel=False)
        is_fixed = (encoded == encoded[:, opponents]).all(axis=1)
        is_pairwise = bool(
            is_fixed[-1] and SlateTerms.of(self.model_, np.where(is_fixed, -1, players)[:-1])
        )
        # The first two of a query are compared with each other, and so have opposite parts.
        places = np.arange(len(table))
        is_mirror = (opponents[opponents] == places) & (opponents < places)
        rivals = encoded[:, np.where(is_mirror, places, opponents)]
        parts = shapley_values(utility, encoded, rivals, players, is_pairwise)
        parts[is_mirror] -= parts[opponents[is_mirror]]
        shown = names.isin(reader.layout.features) | parts.any(axis=0)
        result = pd.DataFrame(parts[:, shown], table.index, names[shown])
        against = pd.Series(table.index.to_flat_index()[opponents]).convert_dtypes()
        against = against.mask(opponents == places)
        result.insert(0, "against", against.array, allow_duplicates=True)
        return result

    def utility_curve(
        self,
        feature: str,
        X: Any = None,
        *,
        values: ArrayLike | None = None,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Return the population's `utility` along one feature, with `se`, `low` and `high`.

        The index holds the feature's levels, or its numbers: `values`, or else points spread over
        `X`. The curve averages 0, and its band is pointwise. A forest's curve has no band.
        """
        probe, z = self._probe(X), _quantile(confidence)
        variable = probe.variables[index := probe.find(feature)]
        points = probe.grid(index) if values is None else _encoded_values(variable, values)
        curve = probe.curve(index, points)
        labels = pd.Index([_decoded(variable, point) for point in points], name=feature)
        table = pd.DataFrame({"utility": curve.values}, labels)
        if isinstance(self.model_, UtilityModel):
            table = _with_interval(table, "utility", _variances(curve, self.model_.covariance), z)
        return table

    def slopes(self, X: Any = None, *, per: Units = None, confidence: float = 0.95) -> pd.DataFrame:
        """Return the utility of one more unit of each feature, with `se`, `low` and `high`.

        A number's `slope` is taken between its quartiles, `from` and `to`; a level is compared
        with the commonest. `per={"time": 60}` makes the unit 60 of time. With personal tastes,
        `spread` is the slope's standard deviation between people.
        """
        model, z = self._logistic("slopes"), _quantile(confidence)
        steps, slopes = self._slopes(X, per)
        table = self._step_table(steps).assign(slope=slopes.values)
        table = _with_interval(table, "slope", _variances(slopes, model.covariance), z)
        if model.personal:
            by_taste = Contrasts(slopes.values, _by_taste(slopes, model))
            table["spread"] = np.sqrt(_variances(by_taste, model.people.covariances[0]))
        return table

    def trade_offs(
        self, price: str, X: Any = None, *, per: Units = None, confidence: float = 0.95
    ) -> pd.DataFrame:
        """Return how much more of `price` is as bad as one more unit of each other feature.

        `trade_offs("cost", per={"time": 60})` gives the value of an hour. The `value` is a ratio
        of `slopes`, and is negative for a feature that people like. `low` and `high` are infinite
        where the data do not show that the price matters. If the model was fitted with `user`,
        they and `se` allow for each person's repeated answers.
        """
        model, z = self._logistic("trade_offs"), _quantile(confidence)
        steps, slopes = self._slopes(X, per)
        row = self._price_row(steps, slopes, price)
        base, ratios = slopes.values[row], slopes.values / slopes.values[row]
        own = _variances(slopes, model.covariance)
        shared = slopes.gradients @ model.covariance @ slopes.gradients[row]
        variances = np.maximum(own - 2 * ratios * shared + ratios**2 * own[row], 0) / base**2
        # Fieller's interval: every r for which slope - r · base could be 0.
        low, high = np.full(len(steps), -np.inf), np.full(len(steps), np.inf)
        if (square := base**2 - z**2 * own[row]) > 0:
            middle = (slopes.values * base - z**2 * shared) / square
            reach = np.sqrt(np.maximum(middle**2 - (slopes.values**2 - z**2 * own) / square, 0))
            low, high = middle - reach, middle + reach
        table = self._step_table(steps)
        return table.assign(value=ratios, se=np.sqrt(variances), low=low, high=high).drop(price)

    @on_snapshot
    def tastes(self, X: Any = None, *, price: str | None = None, per: Units = None) -> pd.DataFrame:
        """Return a row for each known user: that person's `slopes`, or `trade_offs` with `price`.

        A person's trade-offs are gaps where the price does not move them as it moves most people.
        """
        model = self._logistic("tastes")
        if not model.people.rows.any():
            raise ValueError(
                "This model has no personal tastes. They need user=, a C other than infinity, and "
                "users who answered more than once."
            )
        steps, slopes = self._slopes(X, per)
        means = model.people.means[model.people.rows[:-1]]
        own = slopes.values + means @ _by_taste(slopes, model).T
        if model.monotone:
            promised = {each.variable: each.sign for each in model.monotone.directions}
            own[own * [promised.get(step.index, 0) for step in steps] < 0] = 0
        users = pd.Index(self.users_.tolist(), name="user")
        table = pd.DataFrame(own, users, [step.name for step in steps])
        if price is None:
            return table
        usual = slopes.values[self._price_row(steps, slopes, price)]
        return table.drop(columns=price).div(table[price].where(table[price] * usual > 0), axis=0)

    @on_snapshot
    def feature_importance(
        self, X: Any, y: ArrayLike | None = None, *, random_state: Any = 0
    ) -> pd.DataFrame:
        """Return the rise in log-loss when each column is shuffled among the comparisons in `X`.

        A feature's two sides move together, so every shuffled pair of values is a real one. Give
        `y` for held-out rows. Without it, the model's own probabilities stand for the answers.
        `share` is each column's part of the total rise.
        """
        a, b, users = self._pairs(X)
        if len(users) < 2:
            raise ValueError("feature_importance needs at least two comparisons to shuffle.")
        answers = None if y is None else _one_hot(self._answers(y), len(users))
        random = np.random.default_rng(random_state)
        # A small table is shuffled several times, and a large one is sampled.
        passes = min(-(-_SHUFFLED_ROWS // len(users)), _MOST_SHUFFLES)
        rows, donors = (
            np.concatenate([random.permutation(len(users))[:_SHUFFLED_ROWS] for _ in range(passes)])
            for _ in range(2)
        )

        def shuffled(moved: list[int]) -> Floats:
            first, second = a[:, rows], b[:, rows]
            first[moved], second[moved] = a[moved][:, donors], b[moved][:, donors]
            probabilities = self.model_.probabilities(first, second, users[rows])
            return np.maximum(probabilities, _SMALLEST_PROBABILITY)

        before = shuffled([])
        targets = before if answers is None else answers[rows]
        columns = pd.Series([variable.column for variable in self.reader_.variables])
        rises = {
            name: np.vecdot(targets, np.log(before / shuffled(list(moved)))).mean()
            for name, moved in columns.groupby(columns, sort=False).groups.items()
        }
        importance = pd.Series(rises).rename_axis("feature").sort_values(ascending=False)
        gains = importance.clip(lower=0)
        return pd.DataFrame({"importance": importance, "share": gains / (gains.sum() or 1)})

    def _probe(self, X: Any) -> Probe:
        check_is_fitted(self)
        return Probe(self.model_, self.reader_, X)

    def _slopes(self, X: Any, per: Units) -> tuple[list[Step], Contrasts]:
        probe = self._probe(X)
        units = np.ones(len(probe.variables))
        for name, unit in (per or {}).items():
            if probe.variables[index := probe.find(name)].levels or not 0 < unit < np.inf:
                raise ValueError(f"per[{name!r}] must be a positive amount of a numeric feature.")
            units[index] = unit
        steps, moves = probe.steps()
        scales = np.ones(len(steps))
        for row, step in enumerate(steps):
            if not (variable := probe.variables[step.index]).levels:
                scales[row] = units[step.index] / ((step.end - step.start) * variable.span)
        return steps, Contrasts(moves.values * scales, moves.gradients * scales[:, None])

    def _step_table(self, steps: list[Step]) -> pd.DataFrame:
        variables = self.reader_.variables
        ends = [[_decoded(variables[s.index], at) for at in (s.start, s.end)] for s in steps]
        return pd.DataFrame(ends, pd.Index([s.name for s in steps], name="feature"), ["from", "to"])

    def _price_row(self, steps: list[Step], slopes: Contrasts, price: str) -> int:
        variables = self.reader_.variables
        numbers = {s.name: row for row, s in enumerate(steps) if not variables[s.index].levels}
        if price not in numbers:
            raise ValueError(
                f"The price must be a numeric feature ({', '.join(numbers)}), not {price!r}."
            )
        if not slopes.values[numbers[price]]:
            raise ValueError(f"The utility is flat in {price!r}, so nothing trades against it.")
        return numbers[price]


def _one_hot(answers: Answers, n_rows: int) -> Floats:
    """Return a row for each answer, with 1 at its grade."""
    answers.require_rows(n_rows)
    indicators = answers.grades[:, None] == answers.scale.grades
    if len(unknown := answers.grades[~indicators.any(axis=1)]):
        raise ValueError(f"y holds the grade {unknown[0]:g}, which the model has never seen.")
    return indicators.astype(float)


def _quantile(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, not {confidence!r}.")
    return special.ndtri(0.5 + confidence / 2)


def _by_taste(contrasts: Contrasts, model: UtilityModel) -> Floats:
    """Return shape (m, d): the derivatives by each taste."""
    return contrasts.gradients[:, : len(model.coef)] @ model.directions.T


def _variances(contrasts: Contrasts, covariance: Floats) -> Floats:
    return np.maximum(np.vecdot(contrasts.gradients @ covariance, contrasts.gradients), 0)


def _with_interval(table: pd.DataFrame, value: str, variances: Floats, z: float) -> pd.DataFrame:
    se = np.sqrt(variances)
    return table.assign(se=se, low=table[value] - z * se, high=table[value] + z * se)


def _decoded(variable: Variable, point: float) -> float | str:
    if variable.levels:
        return variable.levels[int(point)]
    # Scaling there and back leaves noise in the last digits.
    return round(float(variable.low + point * variable.span), 11 - int(np.log10(variable.span)))


def _encoded_values(variable: Variable, values: ArrayLike) -> Floats:
    if variable.levels:
        raise ValueError(f"{variable.column!r} is a category, whose curve has every level.")
    points = (np.unique(np.asarray(values, dtype=float)) - variable.low) / variable.span
    if len(points) < 2 or not (np.abs(points - 0.5) <= 0.5 + 1e-9).all():
        raise ValueError(
            f"values must be two or more numbers within the training range of {variable.column!r}, "
            f"{variable.low:g} to {variable.low + variable.span:g}."
        )
    return points.clip(0, 1)
