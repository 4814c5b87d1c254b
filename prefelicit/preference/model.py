"""The fitted logistic model: a utility, its uncertainty, and each user's departure from it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prefelicit.bases.protocol import Basis
from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.graded import cut_points, level_probabilities
from prefelicit.core.groups import Groups
from prefelicit.core.links import LINKS, BlurredLogit
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.threads import map_blocks, row_blocks
from prefelicit.preference.belief import Belief
from prefelicit.preference.drift import Batch, follow
from prefelicit.preference.judged import Judged
from prefelicit.preference.mixed_logit import mixed_probabilities
from prefelicit.preference.monotone.choice import splitter_for
from prefelicit.preference.monotone.curves import Monotone, Splitter
from prefelicit.preference.monotone.factored import Factored
from prefelicit.preference.monotone.mending import Mending
from prefelicit.preference.monotone.tastes import settled_tastes
from prefelicit.preference.personal import People
from prefelicit.preference.ranges import Ranges
from prefelicit.tables.encoding import Variable

_BLOCK_CELLS = 500_000
_BLOCK_ROWS = 8_192


@dataclass
class UtilityModel:
    """u(x, user) = (coef + tastes[user] @ directions) · φ(x), for k functions φ and d tastes."""

    basis: Basis
    ranges: Ranges
    monotone: Monotone | None
    coef: Floats  # (k,)
    band_basis: Basis  # `basis`, then any functions that bands allow for, with coefficients of 0
    covariance: Floats  # of the coefficients of `band_basis`
    freedom: Floats  # (k,), from 0 (shrunk away) to 1 (not shrunk)
    thresholds: Floats
    ties: bool
    directions: Floats  # (d, k)
    people: People
    prior_mean: Floats  # (d,), of the tastes of a user who answers; a stranger's are 0
    personal: bool  # whether the spread of tastes was learned, and so blurs predictions
    log_likelihood: float
    overruled: list[int]  # variables whose header suggests a direction that the data deny

    def parts(self, options: Floats) -> Floats:
        """Return shape (1 + d, n): the population's utility, then the taste features.

        These are linear in the coefficients, so no direction is enforced on them.
        """
        inside = self.ranges.clip(options)
        parts = map_blocks(
            lambda rows: self._readouts @ self.basis.lift(inside[:, rows]), self._blocks(options)
        )
        return np.hstack(list(parts)) + self.ranges.beyond(options, inside)

    def assess(
        self, options: Floats, tastes: Floats, slopes: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Return each option's utility under its own row of (n, d) tastes, and its taste features.

        `slopes`, of shape (monotonic features, 1), are added before the directions are enforced.
        """
        return self._assess(options, tastes, slopes)[:2]

    def utility(self, options: Floats, users: Ints) -> Floats:
        return self.judge(options, users).utility

    def margins(self, a: Floats, b: Floats, users: Ints) -> Floats:
        return self.utility(a, users) - self.utility(b, users)

    def probabilities(self, a: Floats, b: Floats, users: Ints) -> Floats:
        """Return each level's probability, averaged over what is unknown about the user."""
        tastes = self.people.tastes(users)
        margins, features = map(np.subtract, self.assess(a, tastes), self.assess(b, tastes))
        link = LINKS["logit"]
        if self.personal:
            link = BlurredLogit(self.people.variances(users, features)[:, None])
        cuts = cut_points(self.thresholds, self.ties)
        blocks = map_blocks(
            lambda rows: level_probabilities(link.take(rows), margins[rows], cuts),
            row_blocks(len(users), _BLOCK_ROWS),
        )
        return np.concatenate(list(blocks))

    def judge(self, options: Floats, users: Ints) -> Judged:
        return Judged(options.T, users, *self._assess(options, self.people.tastes(users)))

    def choice_probabilities(self, judged: Judged, slates: Groups) -> Floats:
        """Return each option's chance within its slate, averaged over the user's unknown tastes."""
        if not self.personal:
            odds = np.exp(judged.utility - slates.max(judged.utility)[slates.codes])
            return odds / slates.sum(odds)[slates.codes]
        # Curves with no least slope come from format 1, whose draws kept no direction.
        held = self.monotone if self.monotone and self.monotone.least_slope else None
        return mixed_probabilities(judged, slates, self.people, held)

    def learn(self, belief: Belief, answers: EncodedPairs) -> tuple[Belief, bool]:
        """Return one user's belief after new answers, and whether that converged.

        The answers' last variable is a known effect on the utility, such as that of a position.
        """
        both = self.parts(np.hstack([answers.a[:-1], answers.b[:-1]]))
        differences = both[:, : len(answers)] - both[:, len(answers) :]
        offsets = differences[0] + answers.a[-1] - answers.b[-1]
        batch = Batch(answers, offsets, differences[1:].T, self.thresholds, self.ties)
        prior = Belief.gaussian(self.prior_mean, self.people.covariances[0])
        belief, converged = follow(belief, prior, batch)
        users = np.zeros(len(answers), dtype=int)
        own = replace(answers, a=answers.a[:-1], b=answers.b[:-1], users=users)
        return replace(belief, means=self.settled(belief.means, belief.covariances, own)), converged

    def settled(self, means: Floats, covariances: Floats, answers: EncodedPairs) -> Floats:
        """Return the tastes, with those of the answers' users moved to suit the directions."""
        if self.monotone is None or not isinstance(tables := self._splitter, Factored):
            return means

        def mend(options: Floats) -> Mending:
            return Mending(tables, self._readouts, self.ranges.clip(options))

        return settled_tastes(mend, means, covariances, answers)

    def with_people(self, people: People) -> "UtilityModel":
        """Return this model with other users' tastes. Its caches are shared, not built again."""
        model = replace(self, people=people)
        model._readouts = self._readouts
        if self.monotone is not None:
            model._splitter = self._splitter
        return model

    def without_last_variable(self, variables: list[Variable]) -> tuple["UtilityModel", Floats]:
        """Take an additive category out of the utility; return its levels' effects too."""
        banded = np.array(
            [len(variables) - 1 not in inputs for _, inputs in self.band_basis.terms()]
        )
        kept = banded[: len(self.coef)]
        options = np.zeros((len(variables), len(variables[-1].levels or ())))
        options[-1] = np.arange(options.shape[1])
        effects = self.coef[~kept] @ self.basis.lift(options)[~kept]
        model = replace(
            self,
            basis=self.basis.without_last_variable(),
            coef=self.coef[kept],
            band_basis=self.band_basis.without_last_variable(),
            covariance=self.covariance[np.ix_(banded, banded)],
            freedom=self.freedom[kept],
            directions=self.directions[:, kept],
        )
        return model, effects

    @cached_property
    def _readouts(self) -> Floats:
        return np.vstack([self.coef, self.directions])

    @cached_property
    def _splitter(self) -> Splitter:
        assert self.monotone is not None
        return splitter_for(self.basis, self.monotone)

    def _blocks(self, options: Floats) -> list[slice]:
        width = len(self.coef) + (len(self.monotone.segments.owners) if self.monotone else 0)
        return row_blocks(options.shape[1], max(_BLOCK_CELLS // max(width, 64), 64))

    def _assess(
        self, options: Floats, tastes: Floats, slopes: Floats | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """Return the `utility`, `features` and `curves` of a `Judged`."""
        if (monotone := self.monotone) is None:
            parts = self.parts(options)
            return parts[0] + (parts[1:] * tastes.T).sum(axis=0), parts[1:].T, parts[:0].T
        blocks = map_blocks(
            lambda rows: self._assess_monotone(monotone, options[:, rows], tastes[rows], slopes),
            self._blocks(options),
        )
        joined, first_curve = np.concatenate(list(blocks), axis=1), len(self._readouts)
        return joined[0], joined[1:first_curve].T, joined[first_curve:].T

    def _assess_monotone(
        self, monotone: Monotone, options: Floats, tastes: Floats, slopes: Floats | None
    ) -> Floats:
        """Return shape (1 + d + monotonic features, n): the utility, features and curves."""
        mixtures = np.concatenate([np.ones((1, len(tastes))), tastes.T])
        inside, crossed = self.ranges.clip(options), monotone.crossed(options)
        lifted, (rest, steps, pull) = self._splitter.split(
            inside, self._readouts.T @ mixtures, crossed
        )
        trends = self.ranges.trends.T @ mixtures
        held = np.searchsorted(self.ranges.numbers, monotone.variables)
        if slopes is not None:
            steps += slopes[monotone.segments.owners[:, 0]] * monotone.segments.lengths
            trends[held] += slopes
        trends[held] = monotone.mend_slopes(trends[held])
        excess = (options - inside)[self.ranges.numbers]
        assessed = self._readouts @ lifted + self.ranges.trends @ excess
        steps = monotone.mend_steps(steps, pull)
        beyond = trends * excess
        assessed[0] = rest + np.einsum("tn,tn->n", steps, crossed) + beyond.sum(axis=0)
        return np.concatenate([assessed, monotone.curves(steps, pull, crossed) + beyond[held]])
