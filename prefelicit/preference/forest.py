"""A random forest as plain arrays, which answer alike under every version of scikit-learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.core.threads import available_cores, map_blocks, row_blocks

# Rows and trees are walked together, in batches that stay in the processor's cache.
_BLOCK_ROWS, _BATCH_WALKS = 8_192, 32_768
# The steps that are taken before finished walks are set aside.
_FIRST_STEPS, _LATER_STEPS = 8, 4


def random_forest(n_rows: int, seed: Any) -> RandomForestClassifier:
    """Return a forest whose trees are fewer, and see a smaller share of the rows, as data grow."""
    return RandomForestClassifier(
        n_estimators=int(np.clip(2_000_000 / n_rows, 40, 150)),
        min_samples_leaf=3 if n_rows > 200 else 1,
        max_features="log2",
        max_samples=min(0.5, (4_500 / n_rows) ** 0.5) if n_rows > 200 else None,
        n_jobs=available_cores() if n_rows > 1_000 else 1,
        random_state=seed,
    )


@dataclass
class Forest:
    """The nodes of all trees, one tree after another, each starting with its root.

    A row goes to a node's `left` child if its `feature` is at most the `threshold`. Children are
    numbered within their tree, and come after their parent. A leaf has the children -1.
    """

    classes_: Ints
    sizes: Ints  # (trees,)
    left: Ints  # (nodes,), as are the next four
    right: Ints
    feature: Ints
    threshold: Floats
    gaps_go_left: Mask
    leaf_shares: Floats  # (leaves, classes)

    @classmethod
    def of(cls, fitted: RandomForestClassifier) -> "Forest":
        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(each.tree_, name) for each in fitted.estimators_])

        return cls(
            classes_=fitted.classes_,
            sizes=np.array([each.tree_.node_count for each in fitted.estimators_]),
            left=joined("children_left").astype(np.int32),
            right=joined("children_right").astype(np.int32),
            feature=joined("feature").astype(np.int32),
            threshold=joined("threshold"),
            gaps_go_left=joined("missing_go_to_left").astype(bool),
            leaf_shares=joined("value")[joined("children_left") < 0, 0],
        )

    def __post_init__(self) -> None:
        """Lay the nodes out for walking: the roots first, then each pair of siblings.

        A leaf leads to itself, so that a step needs no test for the end of a walk.
        """
        roots, children = self._checked_links()
        order = np.r_[roots, children.ravel()]
        is_split = self.left >= 0
        self._is_split = is_split[order]
        first_children = len(roots) + 2 * (is_split.cumsum() - 1)
        self._next = np.where(self._is_split, first_children[order], np.arange(len(order)))
        self._feature = np.where(is_split, self.feature, 0)[order].astype(np.intp)
        self._threshold = _single_precision(np.where(is_split, self.threshold, np.inf)[order])
        self._gaps_go_right = (is_split & ~self.gaps_go_left)[order]
        self._leaf = ((~is_split).cumsum() - 1)[order]

    def predict_proba(self, X: Floats) -> Floats:
        """Return the trees' mean share of each class, for (n, features) inputs."""
        # The thresholds were chosen between single-precision values.
        X = np.ascontiguousarray(X, dtype=np.float32)
        blocks = map_blocks(lambda rows: self._votes(X[rows]), row_blocks(len(X), _BLOCK_ROWS))
        return np.concatenate(list(blocks)) / len(self.sizes)

    def _votes(self, X: Floats) -> Floats:
        votes = np.zeros((len(X), len(self.classes_)))
        trees, has_gaps = np.arange(len(self.sizes)), bool(np.isnan(X).any())
        for batch in row_blocks(len(trees), max(_BATCH_WALKS // len(X), 2)):
            leaves = self._leaf.take(self._walk(X, trees[batch], has_gaps))
            votes += self.leaf_shares.take(leaves.reshape(-1, len(X)), axis=0).sum(axis=0)
        return votes

    def _walk(self, X: Floats, roots: Ints, has_gaps: bool) -> Ints:
        """Return the leaf that each row reaches from each root."""
        nodes = np.repeat(roots, len(X))
        starts = np.tile(np.arange(len(X)) * X.shape[1], len(roots))
        ends, walks = np.empty_like(nodes), np.arange(len(nodes))
        n_steps = _FIRST_STEPS
        while len(walks):
            for _ in range(n_steps):
                cells = _take(self._feature, nodes)
                cells += starts
                values = _take(X, cells)
                go_right = values > _take(self._threshold, nodes)
                if has_gaps:
                    go_right |= np.isnan(values) & _take(self._gaps_go_right, nodes)
                nodes = _take(self._next, nodes)
                nodes += go_right
            ends[walks] = nodes
            going = np.flatnonzero(_take(self._is_split, nodes))
            walks, nodes, starts = (_take(each, going) for each in (walks, nodes, starts))
            n_steps = _LATER_STEPS
        return ends

    def _checked_links(self) -> tuple[Ints, Ints]:
        """Return the roots and each split's (left, right), or refuse nodes that form no trees."""
        count = len(self.left)
        if count and self.sizes.sum() == count:
            roots, splits = self.sizes.cumsum() - self.sizes, np.flatnonzero(self.left >= 0)
            children = (np.c_[self.left, self.right] + np.repeat(roots, self.sizes)[:, None])[
                splits
            ]
            # Every node is reached once, and from an earlier one, so every walk ends.
            once = np.array_equal(np.sort(np.r_[roots, children.ravel()]), np.arange(count))
            if once and (children > splits[:, None]).all() and (self.feature[splits] >= 0).all():
                return roots, children
        raise ValueError("it holds a decision tree whose nodes point outside the tree.")


def _take(values: np.ndarray, indices: Ints) -> np.ndarray:
    # The indices are always in range, and this mode is the fastest.
    return values.take(indices, mode="wrap")


def _single_precision(thresholds: Floats) -> Floats:
    """Round down, which leaves every single-precision value on the same side."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
