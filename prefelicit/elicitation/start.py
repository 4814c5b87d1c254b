"""Where a person's utility starts: at nothing, at a trained model, or at items' ratings."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from prefelicit.core.arrays import Floats
from prefelicit.elicitation.options import own_variables
from prefelicit.preference import PreferenceClassifier
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.personal import NEW_USER
from prefelicit.preference.voting import VotingModel
from prefelicit.rating import PairedComparisonModel
from prefelicit.tables.encoding import Variable, encode_options
from prefelicit.tables.ids import id_text, read_ids

_PROBIT_IN_LOGITS = 1.7


@dataclass
class Start:
    """A utility to start from, and directions of taste whose weights are standard normal."""

    variables: list[Variable]
    model: UtilityModel | VotingModel | None = None
    mixing: Floats | None = None  # maps the model's utility and taste features to this person's
    ratings: dict[str, float] | None = None

    @classmethod
    def of(cls, table: pd.DataFrame, model: Any) -> "Start":
        if model is None:
            return cls(own_variables(table))
        model = getattr(model, "best_estimator_", model)
        if not isinstance(model, PreferenceClassifier | PairedComparisonModel):
            raise ValueError(
                "The model must be a fitted PreferenceClassifier or PairedComparisonModel, not "
                f"a {type(model).__name__}."
            )
        check_is_fitted(model)
        if isinstance(model, PairedComparisonModel):
            return cls([], ratings=_ratings(table, model))
        fitted, variables = model.model_, model.reader_.variables
        if isinstance(fitted, VotingModel):
            return cls(variables, fitted)
        row = fitted.people.rows[_user(table, model)]
        values, vectors = np.linalg.eigh(fitted.people.covariances[row])
        mixing = np.eye(1 + len(values))
        mixing[0, 1:] = fitted.people.means[row]
        mixing[1:, 1:] = (vectors * np.sqrt(np.maximum(values, 0))).T
        # Other users' tastes stay out of a saved elicitor.
        nobody = fitted.people.unknown(0, fitted.people.covariances[0])
        return cls(variables, deepcopy(replace(fitted, people=nobody)), mixing)

    @property
    def promised(self) -> list[int]:
        """The variables whose direction binds this person. One that only data showed does not."""
        monotone = getattr(self.model, "monotone", None)
        held = monotone.directions if monotone else []
        return [each.variable for each in held if each.reason != "data"]

    def encode(self, table: pd.DataFrame) -> Floats:
        return encode_options(self.variables, table)

    def parts(self, options: Floats, labels: pd.Index | None = None) -> Floats:
        """Return shape (1 + tastes, n): the starting utility, then each direction's values."""
        if isinstance(self.model, UtilityModel) and self.mixing is not None:
            return self.mixing @ self.model.parts(options)
        if self.model is not None:
            return self.model.utility(options, np.full(options.shape[1], NEW_USER))[None]
        if self.ratings is not None and labels is not None:
            return np.array([[self.ratings.get(id_text(label), 0.0) for label in labels]])
        return np.zeros((1, options.shape[1]))

    def personal_utility(
        self, options: Floats, parts: Floats, tastes: Floats, own: Callable[[Floats], Floats]
    ) -> Floats:
        """Return the utility under some tastes, plus `own`, which is straight in `promised`."""
        model = self.model
        if not isinstance(model, UtilityModel) or model.monotone is None or self.mixing is None:
            return parts[0] + tastes @ parts[1:] + own(options)
        # The promised features' lines pass through the model, which keeps their directions.
        held = model.monotone.variables
        is_promised = np.isin(held, self.promised)[:, None]
        middle = options.copy()
        middle[held] = np.where(is_promised, model.monotone.middles, options[held])
        slopes = (own(np.eye(len(options))[:, held]) - own(np.zeros((len(options), 1))))[:, None]
        mixed = np.tile(np.r_[1, tastes] @ self.mixing[:, 1:], (options.shape[1], 1))
        return model.assess(options, mixed, slopes * is_promised)[0] + own(middle)


def _user(table: pd.DataFrame, model: PreferenceClassifier) -> int:
    users = model.reader_.users(table)
    ids = [] if users is None else read_ids(users, model.users_)[1]
    if len(ids) > 1:
        raise ValueError(
            f"The column {model.user!r} names {len(ids):,} users, but one person is asked. Keep "
            "one user's options, or drop the column to start from the population."
        )
    known = np.flatnonzero(np.isin(model.users_, ids))
    return int(known[0]) if len(known) else NEW_USER


def _ratings(table: pd.DataFrame, model: PairedComparisonModel) -> dict[str, float]:
    strengths = model.strengths_ * (_PROBIT_IN_LOGITS if model.link == "probit" else 1)
    ratings = dict(zip(map(id_text, model.items_), strengths.tolist(), strict=True))
    if not any(id_text(label) in ratings for label in table.index):
        raise ValueError(
            f"The model rates none of the options. Label them by its items, such as "
            f"{next(iter(ratings))!r}."
        )
    return ratings
