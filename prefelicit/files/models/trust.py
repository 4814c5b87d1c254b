"""What a user's own model may hold, beside the arrays and estimators that skops allows.

List nothing that reaches files, the network or other code when called.
"""

from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

_SCIKIT_LEARN = {
    "_loss.link": "Interval LogitLink MultinomialLogit",
    "_loss.loss": "HalfBinomialLoss HalfMultinomialLoss",
    "ensemble._hist_gradient_boosting.binning": "_BinMapper",
    "calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "compose._column_transformer": "make_column_selector _RemainderColsList",
    "ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "feature_selection._mutual_info": "mutual_info_classif",
    "feature_selection._univariate_selection": "chi2 f_classif",
    "gaussian_process._gpc": "_BinaryGaussianProcessClassifierLaplace",
    "gaussian_process.kernels": "ConstantKernel DotProduct Matern Product RBF Sum WhiteKernel",
    "metrics._classification": "accuracy_score balanced_accuracy_score brier_score_loss log_loss",
    "metrics._dist_metrics": "EuclideanDistance64 ManhattanDistance64",
    "metrics._ranking": "roc_auc_score",
    "metrics._regression": "mean_absolute_error mean_squared_error root_mean_squared_error",
    "metrics._scorer": "_PassthroughScorer _Scorer",
    "model_selection._split": "GroupKFold KFold RepeatedKFold ShuffleSplit StratifiedKFold",
    "neighbors._kd_tree": "KDTree",
    "neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "tree._tree": "Tree",
    "utils._bunch": "Bunch",
    "utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
}
_OTHERS = {
    "builtins": "object",
    "numpy": "asarray dtype mean",
    "scipy.interpolate._bsplines": "BSpline _BSpline",
    # A BSpline keeps this function, whose home depends on the version of SciPy.
    "scipy._lib.array_api_compat.numpy._aliases": "asarray",
    "scipy._external.array_api_compat.numpy._aliases": "asarray",
}

TRUSTED_TYPES = frozenset(
    f"{package}{module}.{name}"
    for package, modules in (("sklearn.", _SCIKIT_LEARN), ("", _OTHERS))
    for module, names in modules.items()
    for name in names.split()
)


def check_trees(model: Any) -> None:
    """Refuse a tree whose nodes point outside it, as scikit-learn follows them unchecked."""
    for part, n_features in _parts(model, 0, set()):
        name = f"{type(part).__module__}.{type(part).__name__}"
        if name == "sklearn.tree._tree.Tree":
            sound = 0 < part.node_count <= part.capacity and _points_inside(
                part.children_left,
                part.children_right,
                part.feature,
                part.children_left != -1,
                n_features,
            )
        elif name == "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor":
            nodes = part.nodes
            sound = len(nodes) > 0 and _points_inside(
                nodes["left"],
                nodes["right"],
                nodes["feature_idx"],
                nodes["is_leaf"] == 0,
                n_features,
            )
        else:
            continue
        if not sound:
            raise ValueError("it holds a decision tree whose nodes point outside the tree.")


def _points_inside(
    left: np.ndarray, right: np.ndarray, feature: np.ndarray, splits: np.ndarray, n_features: int
) -> bool:
    children = np.array([left, right])[:, splits]
    below = (children > np.flatnonzero(splits)) & (children < len(splits))
    return bool(below.all() and ((feature[splits] >= 0) & (feature[splits] < n_features)).all())


def _parts(value: Any, n_features: int, seen: set[int]) -> Iterator[tuple[Any, int]]:
    """Yield every object inside `value`, with the number of features of its nearest estimator."""
    if isinstance(value, str | int | float | type | ModuleType) or id(value) in seen:
        return
    seen.add(id(value))
    yield value, n_features
    inner: Iterable[Any]
    if isinstance(value, dict):
        inner = value.values()
    elif isinstance(value, list | tuple):
        inner = value
    elif isinstance(value, np.ndarray):
        inner = value.flat if value.dtype == object else ()
    else:
        state = getattr(value, "__dict__", {})
        inner, n_features = state.values(), state.get("n_features_in_", n_features)
    for part in inner:
        yield from _parts(part, n_features, seen)
