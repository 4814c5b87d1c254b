"""What a fitted PreferenceClassifier holds, and its attributes in the table's own names."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from prefelicit.core.arrays import Floats, Ints
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.personal import NEW_USER
from prefelicit.preference.positions import Positions
from prefelicit.preference.reader import TableReader
from prefelicit.preference.voting import VotingModel
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.grades import Answers, read_answers
from prefelicit.tables.ids import locate_ids, read_ids


class Fitted:
    """The state that the classifier's predictions, explanations and updates share."""

    basis: Any
    user: str | None
    position: str | None
    model_: UtilityModel | VotingModel
    reader_: TableReader
    positions_: Positions | None
    users_: np.ndarray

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
        if not (isinstance(model, UtilityModel) and is_named(self.basis, "linear")):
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


def is_named(setting: Any, name: str) -> bool:
    """Whether a parameter, which may also be an estimator or a dict, is this word."""
    return isinstance(setting, str) and setting == name
