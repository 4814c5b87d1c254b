"""The probability that each option of a slate is the one chosen."""

import numpy as np

from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.core.groups import Groups, run_numbers
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.voting import VotingModel


def set_apart(slates: Ints, offered: Mask | None) -> Ints:
    """Give each option that is not offered a slate of its own, where it competes with none."""
    return (
        slates if offered is None else np.where(offered, slates, slates.max() + np.cumsum(~offered))
    )


def judge_slates(
    model: UtilityModel | VotingModel, options: Floats, users: Ints, slates: Ints
) -> tuple[Floats, Floats]:
    """Return the utility and probability of (variables, n) options, in `slates` from 0."""
    judged = model.judge(options, users)
    if len(slates) > 2 and not slates.any():
        return judged.utility, model.choice_probabilities(judged, Groups(slates))
    order = np.argsort(slates, kind="stable")
    sizes = np.bincount(slates)[slates[order]]
    probabilities = np.ones(len(slates))
    if len(rows := order[sizes == 2]):
        # A pair has a closed form. A tie counts half for each side.
        a, b = rows[::2], rows[1::2]
        grades = model.probabilities(options[:, a], options[:, b], users[a])
        side = np.sign(np.linspace(-1, 1, grades.shape[1]).round(9))
        probabilities[a], probabilities[b] = grades @ (1 + side) / 2, grades @ (1 - side) / 2
    if len(rows := order[sizes > 2]):
        probabilities[rows] = model.choice_probabilities(
            judged.take(rows), Groups(run_numbers(slates[rows]))
        )
    return judged.utility, probabilities
