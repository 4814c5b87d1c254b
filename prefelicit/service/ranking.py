"""One slate for one user: what `rank` and `explain` give, with no table on the way."""

from typing import Any

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.preference.gaps import assume_the_worst
from prefelicit.preference.shapley import find_opponents, shapley_values
from prefelicit.preference.slates import judge_slates
from prefelicit.service.fields import LABEL
from prefelicit.service.learning import UserView
from prefelicit.service.offers import Offer
from prefelicit.tables.encoding import Variable


class Ranker:
    def __init__(self, variables: list[Variable]) -> None:
        self.variables = variables
        # A number and the marker of its gaps share a column, and so are one player.
        names = list(dict.fromkeys(variable.column for variable in variables))
        self._players = np.array([names.index(variable.column) for variable in variables])
        self._features = list(dict.fromkeys(v.column for v in variables if not v.is_context))
        self._shown = [names.index(name) for name in self._features]

    def rank(self, offer: Offer, view: UserView, explain: bool) -> list[dict[str, Any]]:
        if (slate := offer.encoded) is None:
            return []
        options, fitted = slate.options, view.model.model_
        one_slate = np.zeros(options.shape[1], dtype=int)
        users = one_slate + view.code
        assume_the_worst(self.variables, options, slate.gaps, one_slate, users, fitted.utility)
        utility, chances = judge_slates(fitted, options, users, one_slate)
        figures = zip(
            utility.tolist(), offer.ranks(utility).tolist(), chances.tolist(), strict=True
        )
        results: list[dict[str, Any]] = [
            {"utility": value, "rank": rank, "probability": chance}
            for value, rank, chance in figures
        ]
        for result, cells in zip(results, offer.options, strict=True):
            if LABEL in cells:
                result[LABEL] = cells[LABEL]
        if explain:
            opponents = find_opponents(options, utility, one_slate)
            parts = self._parts(view, options, options[:, opponents])[:, self._shown].tolist()
            for result, against, own in zip(results, opponents.tolist(), parts, strict=True):
                result["against"] = against if len(results) > 1 else None
                result["reasons"] = dict(zip(self._features, own, strict=True))
        return results

    def _parts(self, view: UserView, options: Floats, opponents: Floats) -> Floats:
        def utility(hybrids: Floats) -> Floats:
            return view.model.model_.utility(hybrids, np.full(hybrids.shape[1], view.code))

        return shapley_values(utility, options, opponents, self._players)
