"""Whether comparisons have a maximum-likelihood estimate, and if not, why and what would help."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from prefelicit.core.arrays import Ints
from prefelicit.rating.existence import confounded_side, has_runaway
from prefelicit.rating.graph import components
from prefelicit.tables.tally import Tally, read_tally


@dataclass(frozen=True)
class Evaluability:
    """The findings of `check_evaluability`. True if the estimate exists; prints as its reason.

    Attributes
    ----------
    evaluable : the exact answer: the maximum-likelihood estimate exists and is unique.
    n_options : the number of options of the model that was checked.
    every_grade, connected, cycle : the paper's conditions C.s.1, C.s.2 and C.s.3. The first two
        are necessary. All three are sufficient, unless there are side effects.
    reason : the answer in words.
    groups : the sets of items with no comparison between them, largest first; empty if there
        is only one.
    unbeaten, winless : sets of items that took the top grade in every comparison with the rest
        of their group, or conceded it. The largest well-linked set is never listed.
    suggestions : pairs (a, b) to compare. If a wins each, by any grade, C.s.2 and C.s.3 hold.
    """

    evaluable: bool
    n_options: int
    every_grade: bool
    connected: bool
    cycle: bool
    reason: str
    groups: list[list[Any]] = field(default_factory=list, repr=False)
    unbeaten: list[list[Any]] = field(default_factory=list, repr=False)
    winless: list[list[Any]] = field(default_factory=list, repr=False)
    suggestions: list[tuple[Any, Any]] = field(default_factory=list, repr=False)

    @property
    def conditions_hold(self) -> bool:
        """Whether all three of the paper's conditions hold."""
        return self.every_grade and self.connected and self.cycle

    def __bool__(self) -> bool:
        return self.evaluable

    def __str__(self) -> str:
        return self.reason


class NotEvaluableError(ValueError):
    """No maximum-likelihood estimate exists. The findings are in `evaluability`."""

    def __init__(self, evaluability: Evaluability) -> None:
        super().__init__(evaluability)
        self.evaluability = evaluability

    def __str__(self) -> str:
        return f"{self.evaluability} The default prior, 'auto', rates such data as it is."


def check_evaluability(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    n_options: int | None = None,
    scale: str = "auto",
) -> Evaluability:
    """Say whether the comparisons have a maximum-likelihood estimate, under either link.

    `X`, `y`, `sample_weight` and `scale` are as for `PairedComparisonModel`. `n_options` is the
    model to check, with the outer grades merged down to it; by default, the grades that occur.

    >>> found = check_evaluability([["x", "y"], ["y", "x"], ["y", "z"]], [1, 1, 1])
    >>> found.evaluable, found.winless, found.suggestions
    (False, [['z']], [('z', 'x')])
    """
    data = read_tally(X, y, sample_weight, scale)
    return examine(data if n_options is None else data.merged(n_options), n_options)


def examine(data: Tally, n_options: int | None = None) -> Evaluability:
    """Check tallied comparisons against a scale of `n_options`, by default their own."""
    n_options = n_options or data.n_options
    n_items, first, second = len(data.items), data.first, data.second
    extreme = data.levels == n_options // 2
    every_grade = data.n_options == n_options and bool(extreme.any())
    wins = slice(None) if not data.ties else data.levels > 0
    labels = by_wins = components(first[wins], second[wins], n_items)
    cycle = bool(
        (extreme if not labels.any() else extreme & (labels[first] == labels[second])).any()
    )
    if labels.any() and not extreme.all():
        # A grade that is not extreme bounds a difference from both sides.
        tails = np.concatenate([first, second[~extreme]])
        order = tails.argsort()
        labels = components(tails[order], np.concatenate([second, first[~extreme]])[order], n_items)
    connected = not labels.any()

    faults, details = [], {}
    if not every_grade:
        seen = data.n_options if data.levels.any() else 1
        faults.append(f"only {seen} of the {n_options} options occur, counting both directions")
    if not connected:
        details = _disconnection(data, labels)
        faults += _describe(details)
    if not faults:
        faults = _exact_faults(data, cycle)
    if faults and not cycle and extreme.any() and by_wins.any():
        row = int(extreme.argmax())
        upset = data.items[second[row]].item(), data.items[first[row]].item()
        details["suggestions"] = list(dict.fromkeys([*details.get("suggestions", []), upset]))
    reason = f"The estimate with {n_options} options exists and is unique."
    if faults:
        reason = f"No maximum-likelihood estimate exists: {'; '.join(faults)}."
        if wanted := details.get("suggestions"):
            reason += f" Collect more comparisons, such as {wanted[0][0]!r} with {wanted[0][1]!r}."
    return Evaluability(not faults, n_options, every_grade, connected, cycle, reason, **details)


def number_groups(data: Tally) -> Ints:
    """Label the sets of items with no comparison between them 0, 1, ..., largest first."""
    labels = components(data.first, data.second, len(data.items), "weak")
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _exact_faults(data: Tally, cycle: bool) -> list[str]:
    if data.sides.size and (side := confounded_side(data)) is not None:
        return [
            f"side effect number {side + 1} cannot be told apart from the items' strengths and "
            "the other side effects"
        ]
    if (cycle and not data.sides.size) or not has_runaway(data):
        return []
    if cycle:
        return ["the side effects separate the outcomes perfectly, so they grow without limit"]
    return [
        "no result contradicts a win by the top grade, so strengths and thresholds grow without "
        "limit"
    ]


def _disconnection(data: Tally, labels: Ints) -> dict[str, list[Any]]:
    """Name the sets at the top and bottom of the order of components, and link them to the hub."""
    groups, sizes = number_groups(data), np.bincount(labels)
    winners, losers = labels[data.first], labels[data.second]
    across = winners != losers
    has_won = np.bincount(winners[across], minlength=len(sizes)) > 0
    has_lost = np.bincount(losers[across], minlength=len(sizes)) > 0
    hub = labels[sizes[labels].argmax()]
    others = np.arange(len(sizes)) != hub

    # An upset is likeliest between the strongest of the lower set and the weakest of the upper.
    n_items, decided = len(labels), data.weights * (data.levels > 0)
    won, lost = (
        np.bincount(data.first, decided, n_items),
        np.bincount(data.second, decided, n_items),
    )
    order = np.lexsort(((won + 1) / (won + lost + 2), labels))
    ends = np.cumsum(sizes)
    weakest, strongest = (
        data.items[order[ends - sizes]].tolist(),
        data.items[order[ends - 1]].tolist(),
    )
    members = _members(data.items, labels)
    return {
        "groups": _members(data.items, groups) if groups.any() else [],
        "unbeaten": [members[k] for k in np.flatnonzero(others & has_won & ~has_lost)],
        "winless": [members[k] for k in np.flatnonzero(others & has_lost & ~has_won)],
        "suggestions": [(strongest[hub], weakest[k]) for k in np.flatnonzero(others & ~has_lost)]
        + [(strongest[k], weakest[hub]) for k in np.flatnonzero(others & ~has_won)],
    }


def _members(items: np.ndarray, labels: Ints) -> list[list[Any]]:
    members: list[list[Any]] = [[] for _ in range(labels.max() + 1)]
    for item, label in zip(items.tolist(), labels.tolist(), strict=True):
        members[label].append(item)
    return members


def _describe(details: dict[str, list[Any]]) -> list[str]:
    faults = []
    if groups := details["groups"]:
        faults.append(
            f"the items form {len(groups):,} groups with no comparison between them "
            f"(apart from the largest: {_some(groups[1:])})"
        )
    if details["unbeaten"]:
        faults.append(f"unbeaten by the rest: {_some(details['unbeaten'])}")
    if details["winless"]:
        faults.append(f"winless against the rest: {_some(details['winless'])}")
    return faults


def _some(sets: list[list[Any]]) -> str:
    items = [item for members in sets for item in members]
    return ", ".join(map(repr, items[:4])) + f" and {len(items) - 4:,} more" * (len(items) > 4)
