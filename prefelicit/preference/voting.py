"""A forest, or any other classifier, made to mirror exactly and to rank consistently."""

from typing import Any

import numpy as np
from scipy import special
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from prefelicit.bases.fixed import FixedBasis
from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.groups import Groups
from prefelicit.core.pairs import EncodedPairs, fingerprints
from prefelicit.core.threads import row_blocks
from prefelicit.preference.forest import Forest, random_forest
from prefelicit.preference.judged import Judged
from prefelicit.preference.ranges import Ranges
from prefelicit.tables.encoding import Variable, indicators

_N_RIVALS = 48
_N_LEADERS = 8
_LEVELS_SHOWN = 30  # of a category, the commonest
_BLOCK_ROWS = 32_768
# Added to every grade's share, so that unanimous votes give finite log-odds.
_DOUBT = 1e-3


class VotingModel:
    """A classifier of lifted differences, the pair's levels and the context.

    It is trained on both orders of each pair and averaged over both. Its answers may form cycles,
    so an option's utility is its mean log-odds against a fixed set of rivals from training.
    """

    def __init__(
        self,
        classifier: Any,
        basis: FixedBasis,
        variables: list[Variable],
        data: EncodedPairs,
        seed: Any,
    ) -> None:
        self.basis = basis
        self.variables = variables
        self.levels_shown, self.doubt = _LEVELS_SHOWN, _DOUBT
        data = data.canonical()
        sizes = np.unique(data.levels)
        self.levels = np.union1d(-sizes, sizes if sizes.any() else [-1, 0, 1])
        self.classifier: Any
        if isinstance(classifier, str):
            self.classifier = Forest.of(self._fit(random_forest(len(data), seed), data))
        else:
            self.classifier = self._fit(clone(classifier), data)
        spread = data.sample(_N_RIVALS // 2)
        self.rivals = np.hstack([spread.a, spread.b])
        sample = data.sample(2_000)
        self.ranges = Ranges.fit(variables, sample, [_log_odds(self._votes(sample.a, sample.b))])

    def probabilities(self, a: Floats, b: Floats, users: Ints) -> Floats:
        inside_a, inside_b = self.ranges.clip(a), self.ranges.clip(b)
        votes = self._votes(inside_a, inside_b)
        beyond = self.ranges.beyond(a, inside_a)[0] - self.ranges.beyond(b, inside_b)[0]
        tilted = np.log(votes) + np.outer(beyond, np.sign(self.levels) / 2)
        return _normalised(np.exp(tilted - tilted.max(axis=1, keepdims=True)).clip(1e-300))

    def margins(self, a: Floats, b: Floats, users: Ints) -> Floats:
        return _log_odds(self.probabilities(a, b, users))

    def utility(self, options: Floats, users: Ints) -> Floats:
        inside, count = self.ranges.clip(options), self.rivals.shape[1]
        context = [index for index, variable in enumerate(self.variables) if variable.is_context]
        scores = []
        for rows in row_blocks(len(users), _BLOCK_ROWS // count):
            own = np.repeat(inside[:, rows], count, axis=1)
            rivals = np.tile(self.rivals, rows.stop - rows.start)
            rivals[context] = own[context]
            scores.append(_log_odds(self._votes(own, rivals)).reshape(-1, count).mean(axis=1))
        return np.concatenate(scores) + self.ranges.beyond(options, inside)[0]

    def judge(self, options: Floats, users: Ints) -> Judged:
        none = np.empty((len(users), 0))
        return Judged(options.T, users, self.utility(options, users), features=none, curves=none)

    def choice_probabilities(self, judged: Judged, slates: Groups) -> Floats:
        """Return each option's chance within its slate, by coupling the votes on pairs.

        It is proportional to 1 / Σ_j (the odds that j beats it), which is exact under a logit. The
        sum runs over the slate's few leaders, so the cost is linear in its length.
        """
        options, users = judged.options.T, judged.users
        codes, sizes = slates.codes, np.bincount(slates.codes)
        best_first = np.lexsort((fingerprints(options), -judged.utility, codes))
        odds = np.zeros(len(codes))
        for place in range(min(_N_LEADERS, int(sizes.max()))):
            rows = np.flatnonzero(sizes[codes] > place)
            leaders = options[:, best_first[slates.starts[codes[rows]] + place]]
            odds[rows] += np.exp(self.margins(leaders, options[:, rows], users[rows]).clip(max=600))
        return 1 / odds / slates.sum(1 / odds)[codes]

    def inputs(self, a: Floats, b: Floats) -> Floats:
        """Return what the classifier sees of each pair, of shape (n, inputs)."""
        parts: list[Floats] = [self.basis.lift(a) - self.basis.lift(b)]
        for index, variable in enumerate(self.variables):
            if variable.shares is None:
                parts.append((a[index, None] + b[index, None]) / 2)
                if not variable.is_context:
                    parts += [a[index, None], b[index, None]]
            else:
                shares = variable.shares[: self.levels_shown]
                levels = np.arange(len(shares))
                first, second = (indicators(side[index], levels, shares) for side in (a, b))
                parts.append((first + second) / 2)
        # Rounding hides the last bits, which change with a feature's unit.
        return np.concatenate(parts).T.round(9)

    def _fit(self, classifier: Any, data: EncodedPairs) -> Any:
        weighting = {}
        if data.weights is not None and has_fit_parameter(classifier, "sample_weight"):
            weighting["sample_weight"] = np.tile(data.weights, 2)
        elif data.weights is not None:
            if (data.weights % 1).any():
                name = type(classifier).__name__
                raise ValueError(
                    f"{name} takes no sample_weight, so weights must be whole numbers."
                )
            data = data.take(np.repeat(np.arange(len(data)), data.weights.astype(int)))
        inputs = np.vstack([self.inputs(data.a, data.b), self.inputs(data.b, data.a)])
        labels = np.searchsorted(self.levels, np.r_[data.levels, -data.levels])
        classifier.fit(inputs, labels, **weighting)
        return classifier

    def _votes(self, a: Floats, b: Floats) -> Floats:
        def one_way(first: Floats, second: Floats) -> Floats:
            votes = np.zeros((first.shape[1], len(self.levels)))
            for rows in row_blocks(len(votes), _BLOCK_ROWS):
                inputs = self.inputs(first[:, rows], second[:, rows])
                votes[rows, self.classifier.classes_] = _class_shares(self.classifier, inputs)
            # Threads add up trees in any order; rounding makes the sum repeatable.
            return votes.round(10)

        return _normalised(one_way(a, b) + one_way(b, a)[:, ::-1] + self.doubt)


def _class_shares(classifier: Any, inputs: Floats) -> Floats:
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(inputs)
    if not hasattr(classifier, "decision_function"):
        return classifier.predict(inputs)[:, None] == classifier.classes_
    scores = classifier.decision_function(inputs)
    return special.softmax(np.c_[-scores, scores] / 2 if scores.ndim == 1 else scores, axis=1)


def _normalised(shares: Floats) -> Floats:
    # Sorted, the sum is the same to the last bit when a and b swap.
    return shares / np.sort(shares, axis=1).sum(axis=1, keepdims=True)


def _log_odds(probabilities: Floats) -> Floats:
    """Return the log-odds that a is preferred, a tie counting half for each side."""
    half, has_ties = divmod(probabilities.shape[1], 2)
    tied = probabilities[:, half] / 2 if has_ties else 0
    wins, losses = probabilities[:, ::-1][:, :half], probabilities[:, :half]
    return np.log(wins.sum(axis=1) + tied) - np.log(losses.sum(axis=1) + tied)
