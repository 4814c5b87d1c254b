"""Posteriors under Vorobev's model, where levels are marks of the scale: belief propagation."""

import numpy as np
from scipy.special import softmax

from prefelicit.core.arrays import Floats
from prefelicit.panel.estimates import Estimates, MarkPredictor, moments
from prefelicit.panel.jury import Jury, blocks
from prefelicit.panel.laws import log_bell
from prefelicit.panel.population import WEIGHTS, Spreads, Width

_TINY = 1e-12
_PSEUDO_AUTHORS = 3.0  # Dirichlet prior count at each mark


class MarkBeliefs:
    """Messages between scores, projects and authors. Marks are the first axis of each."""

    def __init__(self, jury: Jury) -> None:
        self.jury = jury
        total, within = jury.rough_spreads()
        self.marks = np.arange(jury.top + 1)
        self.spreads = Spreads(jury.n_experts, within)
        self.p = Width(0.5 * total, 0.7)
        self.authors = np.zeros((len(self.marks), jury.n_authors))
        self._counts = np.full(len(self.marks), _PSEUDO_AUTHORS)
        self.log_score = -np.inf
        # An expert's equal scores share one likelihood.
        cells = jury.expert * len(self.marks) + np.rint(jury.scores).astype(np.intp)
        cells, self._cell = np.unique(cells, return_inverse=True)
        self._cell_expert, self._cell_mark = np.divmod(cells, len(self.marks))
        start = np.einsum("k,kmc->mc", WEIGHTS, self._likelihoods())
        self._messages = start.take(self._cell, axis=1)
        self._pass_through_authors()

    def sweep(self, learn: bool = True) -> None:
        """Update every message once and, with `learn`, the spreads and the priors."""
        jury, likelihoods = self.jury, self._likelihoods()
        evidence = np.empty((len(WEIGHTS), len(jury.scores)), np.float32)
        projects = self.projects.astype(np.float32)
        weights = WEIGHTS.astype(np.float32)[:, None]
        for rows in blocks(len(jury.scores)):
            cavity = projects.take(jury.project[rows], axis=1) / self._messages[:, rows]
            cavity /= cavity.sum(axis=0)
            likelihood = likelihoods.take(self._cell[rows], axis=2)
            evidence[:, rows] = np.einsum("kmi,mi->ki", likelihood, cavity)
            # Dividing by the evidence gives the cavity of the expert's spread.
            message = np.einsum("kmi,ki->mi", likelihood, weights / evidence[:, rows])
            self._messages[:, rows] = message
        self.log_score = float(-np.log(WEIGHTS @ (1 / evidence)).sum())
        self.spreads.learn(np.log(evidence), jury, learn)
        self._pass_through_authors(learn)

    def progress(self) -> Floats:
        """Return the means and variances that the convergence test watches."""
        return moments(self.projects)

    def estimates(self) -> Estimates:
        return Estimates(
            projects=moments(self.projects),
            authors=moments(self.authors[:, : self.jury.n_named_authors]),
            log_spreads=np.array([self.spreads.mean, self.spreads.variance]),
            offsets=np.zeros((2, self.jury.n_experts)),
        )

    def predictor(self) -> MarkPredictor:
        anyone = self._counts / self._counts.sum()
        authors = np.vstack([self.authors.T[: self.jury.n_named_authors], anyone])
        return MarkPredictor(
            np.vstack([self.projects.T, authors @ self._transition()]),
            np.append(np.exp(self.spreads.mean), self.spreads.typical),
        )

    def _likelihoods(self) -> np.ndarray:
        """Return P(score | level, spread), of shape (nodes, marks, cells)."""
        rate = (-0.5 / self.spreads.nodes() ** 2).astype(np.float32)
        squares = ((self.marks[:, None] - self.marks) ** 2).astype(np.float32)
        distances = np.abs(self.marks[:, None] - self.marks)
        n_at_distance = (distances[:, :, None] == self.marks).sum(axis=1).astype(np.float32)
        bells = np.exp(np.maximum(rate[:, None, :] * squares[0][:, None], np.log(_TINY).item()))
        likelihoods = bells[:, distances[:, self._cell_mark], self._cell_expert]
        likelihoods /= (n_at_distance @ bells).take(self._cell_expert, axis=2)
        return np.ascontiguousarray(likelihoods)

    def _transition(self) -> Floats:
        """Return P(project's level | author's level), with authors' levels as rows."""
        return np.exp(log_bell(self.marks, self.p.value, self.jury.top)) + _TINY

    def _pass_through_authors(self, learn: bool = False) -> None:
        jury, transition = self.jury, self._transition()
        scores = softmax(jury.by_project(np.log(self._messages)), axis=0)
        upward = transition @ scores
        # Leave each author out of their own empirical prior, or the log score is optimistic.
        log_prior = np.log(self._counts[:, None] - self.authors)
        self.authors = softmax(log_prior + jury.by_author(np.log(upward)), axis=0)
        cavity = self.authors.take(jury.author, axis=1) / upward
        self.projects = scores * (transition.T @ cavity) + _TINY**2
        self._counts = self.authors.sum(axis=1) + _PSEUDO_AUTHORS
        if learn:
            # d ln P(L | C) / d ln p, averaged over each project's posterior.
            squares = ((self.marks[:, None] - self.marks) / self.p.value) ** 2
            centred = squares - (transition * squares).sum(axis=1, keepdims=True)
            slopes = (cavity * ((transition * centred) @ scores)).sum(axis=0)
            self.p.step(slopes.sum(), slopes @ slopes)
