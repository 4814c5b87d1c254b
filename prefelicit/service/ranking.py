"""One slate for one user: what `rank` and `explain` give, with no table on the way."""

from typing import Any

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.preference import PreferenceClassifier
from prefelicit.preference.gaps import assume_the_worst
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.shapley import find_opponents, shapley_values
from prefelicit.preference.slate_terms import SlateTerms
from prefelicit.preference.slates import judge_slates
from prefelicit.service.fields import LABEL
from prefelicit.service.learning import UserView
from prefelicit.service.offers import Offer


class Ranker:
    def __init__(self, model: PreferenceClassifier) -> None:
        self.variables = variables = model.reader_.variables
        self._features = list(dict.fromkeys(v.column for v in variables if not v.is_context))
        # A number and the marker of its gaps share a column, and so are one player.
        self._players = np.array(
            [-1 if v.is_context else self._features.index(v.column) for v in variables]
        )
        self._terms = SlateTerms.of(model.model_, self._players)

    def rank(self, offer: Offer, view: UserView, reasons: bool) -> list[dict[str, Any]]:
        if (slate := offer.encoded) is None:
            return []
        options, one_slate = slate.options, np.zeros(len(offer.options), dtype=int)
        users, assess = one_slate + view.code, view.fitted.utility
        assume_the_worst(self.variables, options, slate.gaps, one_slate, users, assess)
        utility, chances = judge_slates(view.fitted, options, users, one_slate)
        figures = utility.tolist(), offer.ranks(utility).tolist(), chances.tolist()
        results: list[dict[str, Any]] = [
            {"utility": value, "rank": rank, "probability": chance}
            for value, rank, chance in zip(*figures, strict=True)
        ]
        for result, cells in zip(results, offer.options, strict=True):
            if LABEL in cells:
                result[LABEL] = cells[LABEL]
        if reasons:
            opponents = find_opponents(options, utility, one_slate)
            parts = self._explain(options, opponents, view).tolist()
            for result, against, own in zip(results, opponents.tolist(), parts, strict=True):
                result["against"] = against if len(results) > 1 else None
                result["reasons"] = dict(zip(self._features, own, strict=True))
        return results

    def _explain(self, options: Floats, opponents: Ints, view: UserView) -> Floats:
        """Return shape (options, features): the parts of each option's lead over its opponent."""
        fitted, terms = view.fitted, self._terms
        if terms and isinstance(fitted, UtilityModel):
            tastes = fitted.people.tastes(np.asarray(view.code))
            return terms.shapley_values(terms.factors(options, tastes), opponents)

        def assess(hybrids: Floats) -> Floats:
            return fitted.utility(hybrids, np.full(hybrids.shape[1], view.code))

        # Context never differs, so it may join any player.
        return shapley_values(assess, options, options[:, opponents], self._players.clip(0))
