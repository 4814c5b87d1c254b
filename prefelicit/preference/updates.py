"""Changing what a fitted PreferenceClassifier knows of its users."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.pairs import EncodedPairs
from prefelicit.preference.choices import in_choices
from prefelicit.preference.fitted import Fitted
from prefelicit.preference.guesses import Guessing
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.personal import NEW_USER
from prefelicit.preference.positions import read_positions, with_variable
from prefelicit.preference.reader import position_headers
from prefelicit.preference.snapshots import UPDATING
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.grades import Scale, read_new_answers


class Updates(Fitted):
    """The methods of PreferenceClassifier that learn and forget users, with no new fit."""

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
