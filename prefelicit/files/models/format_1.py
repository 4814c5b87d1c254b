"""From format 1 to format 2.

Release 0.1 let skops store the attributes of its classes. The class names, attribute names and
numbers here are that release's. They describe old files, and must not follow today's code.
"""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from prefelicit.files.models.skops_schema import Opaque, as_data, cut_out

_SPLINE_TRANSFORMER = "sklearn.preprocessing._polynomial.SplineTransformer"
_FOREST = "sklearn.ensemble._forest.RandomForestClassifier"
_TYPES = {
    "prefelicit.preference.classifier.PreferenceClassifier": "preference_classifier",
    "prefelicit.rating.model.PairedComparisonModel": "ratings",
    "prefelicit.panel.model.ExpertPanelModel": "panel",
    "prefelicit.elicitation.elicitor.Elicitor": "elicitor",
    "prefelicit.prep.bases.PolynomialBasis": "polynomial_basis",
    "prefelicit.prep.bases.FourierBasis": "fourier_basis",
    "prefelicit.prep.bases.HaarBasis": "haar_basis",
    "prefelicit.prep.bases.SplineBasis": "spline_basis",
    "prefelicit.prep.difference.PairDifference": "pair_difference",
    "prefelicit.prep.splitters.KnownUserSplit": "known_user_split",
    "prefelicit.prep.splitters.NewUserSplit": "new_user_split",
    "prefelicit.prep.metrics.kendall_distance": "kendall_distance",
    "prefelicit.prep.metrics.kendall_scorer": "kendall_scorer",
}
# A user's fitted subclass is known by two attributes that only its base class sets.
_SUBCLASSES = {
    ("reader_", "model_"): "preference_classifier",
    ("strengths_", "_extra_variance"): "ratings",
    ("_author_of", "_fit"): "panel",
    ("_catalogue", "_told"): "elicitor",
    ("layout_", "inputs_"): "pair_difference",
}


def upgrade(members: dict[str, bytes]) -> Any:
    """Return the document of format 2, given the members of a file of format 1."""
    schema = json.loads(members["schema.json"])

    def entry(value: Any) -> Any:
        if isinstance(value, _Fields):
            return {name: entry(item) for name, item in value.items()}
        if isinstance(value, list):
            return [item if type(item) is str else entry(item) for item in value]
        if isinstance(value, tuple):
            return {"type": "tuple", "items": entry(list(value))}
        if isinstance(value, dict):
            return {"type": "dict", "keys": list(value), "values": entry(list(value.values()))}
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"type": "object_array", "items": entry(value.tolist())}
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            return value.item()
        return entry(_object(value, schema["protocol"])) if isinstance(value, Opaque) else value

    return entry(as_data(schema, members))


class _Fields(dict[str, Any]):
    """Fields of the new document, as opposed to a dictionary that a model holds."""


def _fields(old: Opaque, /, *same: str, **renamed: str) -> _Fields:
    """Return some attributes under their own names, and others as new_name="old_name"."""
    return _Fields({name: old[name] for name in same}, **{n: old[o] for n, o in renamed.items()})


def _type_of(old: Opaque) -> str | None:
    inherited = (name for marks, name in _SUBCLASSES.items() if all(map(old.__contains__, marks)))
    return _TYPES.get(old.name) or next(inherited, None)


def _is_part(old: Opaque) -> bool:
    is_spline = old.is_instance and old.name == _SPLINE_TRANSFORMER
    return is_spline or old.name.endswith("packing.Packed") or _type_of(old) is not None


def _object(old: Opaque, protocol: int) -> _Fields:
    name = _type_of(old)
    if old.is_instance and old.name == _SPLINE_TRANSFORMER:
        return _spline_transformer(old)
    if name is None:
        archive, parts = cut_out(old, protocol, _is_part)
        return _Fields(type="foreign", skops=archive, parts=parts)
    if not old.is_instance:
        return _Fields(type="name", name=name)
    new = _elicitor(old) if name == "elicitor" else _estimator(old, *_ESTIMATORS[name])
    if name == "preference_classifier":
        new["settings"]["position"] = None
    subclass = None
    if old.name not in _TYPES:
        node = {key: old.node[key] for key in ("__module__", "__class__")}
        subclass = Opaque(node | {"__loader__": "TypeNode"}, {})
    return _Fields(new, type=name, subclass=subclass, extras=old.unread())


def _estimator(old: Opaque, settings: str, mark: str, fit: Callable[[Opaque], Any]) -> _Fields:
    return _Fields(settings=_fields(old, *settings.split()), fit=fit(old) if mark in old else None)


def _columns(old: Opaque) -> _Fields:
    names = old.get("feature_names_in_")
    return _Fields(count=old["n_features_in_"], names=None if names is None else names.tolist())


def _layout(old: Opaque) -> _Fields:
    return _fields(old, "features", "context", "twins", "suffixes")


def _variable(old: Opaque) -> _Fields:
    shared = _fields(old, "column", context="is_context")
    if old["levels"] is not None:
        return _Fields(shared, kind="category", **_fields(old, "levels", "shares"))
    if old["marks_gaps"]:
        return _Fields(shared, kind="gaps", times=old["reads_times"])
    scaling = _fields(old, "low", "span", scaled_mean="mean", times="reads_times")
    return _Fields(shared, kind="number", **scaling)


def _named_basis(old: Opaque) -> _Fields:
    old.skip("factors_")
    new = _Fields(_fields(old, low="low_", span="span_", orders="orders_"), columns=_columns(old))
    if "knots_" in old:
        new |= _fields(old, knots="knots_", mixture="mixture_")
    return new


def _difference(old: Opaque) -> _Fields:
    kept = _fields(old, header="columns_", inputs="inputs_", transformer="transformer_")
    return _Fields(kept, columns=_columns(old), layout=_layout(old["layout_"]))


def _spline_transformer(old: Opaque) -> _Fields:
    def spline(each: Opaque) -> _Fields:
        # SciPy 1.18 wraps the spline in another, and 1.17 hides its arrays' names.
        each = each if "k" in each else each.state()[0]
        t, c = ("t", "c") if "t" in each else ("_t", "_c")
        return _fields(each, "extrapolate", knots=t, coef=c, degree="k")

    fit = None
    if "bsplines_" in old:
        splines = [spline(each) for each in old["bsplines_"]]
        fit = _Fields(columns=_columns(old), splines=splines, width=old["n_features_out_"])
    output = (old.get("_sklearn_output_config") or {}).get("transform")
    settings = {name: value for name, value in old.unread().items() if not name.startswith("_")}
    return _Fields(type="spline_transformer", settings=settings, output=output, fit=fit)


def _preferences(old: Opaque) -> _Fields:
    reader = old["reader_"]
    return _Fields(
        _fields(reader, header="columns", user_column="user"),
        columns=_columns(old),
        layout=_layout(reader["layout"]),
        variables=[_variable(each) for each in reader["variables"]],
        users=old["users_"].tolist(),
        grades=old["classes_"],
        utility=_utility(old["model_"]),
        positions=None,
    )


def _utility(old: Opaque) -> _Fields:
    shared = _Fields(basis=_basis(old["basis"]), trends=old["ranges"]["trends"])
    return _Fields(shared, **(_logistic(old) if "coef" in old else _voting(old)))


def _logistic(old: Opaque) -> _Fields:
    people, monotone = old["people"], old["monotone"]
    curves = [] if monotone is None else [monotone[name] for name in ("indices", "signs", "knots")]
    return _Fields(
        _fields(old, "coef", "covariance", "thresholds", "ties", "log_likelihood"),
        kind="logistic",
        degrees_of_freedom=old["freedom"],
        monotonic=[
            _Fields(variable=index, sign=sign, reason="stated", knots=knots)
            for index, sign, knots in zip(*curves, strict=True)
        ],
        band_basis=None,
        least_slope=0.0,
        overruled=np.zeros(0, dtype=int),
        tastes=_Fields(
            _fields(old, "directions", learned="personal"),
            **_fields(people, "means", "covariances"),
            user_rows=people["rows"][:-1],
        ),
    )


def _voting(old: Opaque) -> _Fields:
    classifier = old["classifier"]
    # A user's own forest becomes plain arrays too, unless it splits on sets of categories.
    is_forest = classifier.name == _FOREST and classifier.get("categorical_features") is None
    return _Fields(
        _fields(old, "levels", "rivals"),
        kind="voting",
        levels_shown=30,
        doubt=1e-3,
        classifier=_forest(classifier) if is_forest else classifier,
    )


def _forest(old: Opaque) -> _Fields:
    trees = [each["tree_"] for each in old["estimators_"]]
    nodes = [tree["nodes"] for tree in trees]

    def joined(field: str) -> np.ndarray:
        return np.concatenate([each[field] for each in nodes])

    shares = np.concatenate([tree["values"][:, 0] for tree in trees])
    return _Fields(
        classes=old["classes_"],
        tree_sizes=np.array([len(each) for each in nodes]),
        left=joined("left_child"),
        right=joined("right_child"),
        feature=joined("feature"),
        threshold=joined("threshold"),
        gaps_go_left=joined("missing_go_to_left").astype(bool),
        leaf_shares=shares[joined("left_child") < 0],
    )


def _basis(old: Opaque) -> _Fields:
    if "atoms" in old:
        return _adaptive_basis(old)
    lists = ("numbers", "categories", "gaps", "apart")
    indices = {name: np.array(old[name], dtype=int) for name in lists}
    return _Fields(_fields(old, "transformer", "width", kind="family"), **indices)


def _adaptive_basis(old: Opaque) -> _Fields:
    axes, shapes = old["axes"], old["shapes"]
    common_values, numbers = axes["common_values"], list(shapes)

    def atom(code: int, source: int, detail: int) -> _Fields:
        kind = ("line", "curve", "level", "value", "shape")[code]
        if kind == "shape":
            return _Fields(kind=kind, shape=numbers.index(source))
        if kind == "value":
            return _Fields(kind=kind, variable=source, value=common_values[source, detail])
        details = {"line": {}, "curve": {"order": detail}, "level": {"level": detail}}
        return _Fields(details[kind], kind=kind, variable=source)

    atoms = [atom(*row) for row in old["atoms"].tolist()]
    kept = ("means", "deviations", "centres", "widths", "top_orders")
    return _Fields(
        kind="adaptive",
        axes=_fields(axes, *kept, chebyshev_coef="mixtures"),
        shapes=[_shape(each, len(common_values)) for each in shapes.values()],
        # Rows of atoms were counted from 1, and padded with 0.
        functions=[
            _Fields(factors=[atoms[row - 1] for row in rows if row])
            for rows in old["factors"].tolist()
        ],
    )


def _shape(old: Opaque, n_variables: int) -> _Fields:
    orders, variables = np.divmod(old["rows"], n_variables)
    first, rest = np.split(old["parameters"], [len(orders)])
    new = _Fields(kind=old["kind"], variables=variables, orders=orders)
    if old["kind"] == "bump":
        return _Fields(new, centre=first, log_sharpness=rest)
    profile = zip(("offset", "log_sharpness", "log_power"), rest, strict=False)
    return _Fields(new, normal=first, **dict(profile))


def _ratings(old: Opaque) -> _Fields:
    old.skip("n_options_")
    tally = old["_data"]
    renamed = {"winners": "first", "losers": "second", "level_grades": "sizes"}
    renamed |= {name: name for name in ("levels", "weights", "sides", "judges", "zero_one")}
    kept = _fields(
        old,
        link="_link",
        items="items_",
        groups="groups_",
        strengths="strengths_",
        side_effects="coef_",
        grades="classes_",
        thresholds="thresholds_",
        grades_reason="options_reason_",
        prior_width="prior_width_",
        prior_trend="_trend",
        prior_precision="_precision",
        extra_variance="_extra_variance",
        log_likelihood="log_likelihood_",
        iterations="n_iter_",
    )
    comparisons = _Fields({new: tally[name] for new, name in renamed.items()})
    return _Fields(kept, columns=_columns(old), comparisons=comparisons)


def _panel(old: Opaque) -> _Fields:
    old.skip("scale_", "p_", "q_", "n_iter_")
    fit, n_scores = old["_fit"], old["_n_scores"]
    estimates = fit["estimates"]
    ids = {
        role: _fields(each, ids="texts", numeric_ids="are_numbers")
        for role, each in old["_ids"].items()
    }
    maximum = {"log_probability": "log_probability_", "exact": "is_exact_"}
    maximum |= {"p_candidates": "p_candidates_", "q_candidates": "q_candidates_"}
    old.skip(*maximum.values())
    return _Fields(
        _fields(fit, "weights", "p", "q", "converged", iterations="n_iter"),
        scale=_fields(old["_scale"], "low", "high", "step"),
        projects=_Fields(
            ids["project"],
            levels=estimates["projects"],
            n_scores=n_scores["project"],
            **_fields(old, mean_scores="_mean_scores", authors="_author_of"),
        ),
        authors=_Fields(ids["author"], levels=estimates["authors"]),
        experts=_Fields(
            ids["expert"],
            n_scores=n_scores["expert"],
            **_fields(estimates, "log_spreads", "offsets"),
        ),
        predictors=[_predictor(each) for each in fit["predictors"]],
        joint_maximum=_fields(old, **maximum) if old["_is_map"] else None,
    )


def _predictor(old: Opaque) -> _Fields:
    if "spreads" in old:
        return _Fields(_fields(old, "levels", "spreads"), kind="marks")
    if "gains" in old:
        return _Fields(_fields(old, "levels", "experts", "gains", "middle"), kind="continuous")
    kept = _fields(old, "constants", positions="position")
    return _Fields(kept, kind="constants", others=_predictor(old["others"]))


def _elicitor(old: Opaque) -> _Fields:
    old.skip("features_")
    start, functions, prior, fitted = (
        old[f"_{n}"] for n in ("start", "functions", "prior", "fitted")
    )
    curves = zip(functions["curved"], functions["quantiles"], strict=True)
    terms = zip(("lines", "curves", "products", "tastes", "own"), prior["variances"].T, strict=True)
    catalogue = {"named_by_index": "by_index", "item_hashes": "keys"}
    model = start["model"]
    return _Fields(
        _fields(old, array_columns="_array_columns", encoded="_encoded", starting_parts="_parts"),
        seed=old["_seed"],
        start=_Fields(
            _fields(start, "mixing", "ratings"),
            variables=[_variable(each) for each in start["variables"]],
            utility=None if model is None else _utility(model),
        ),
        options=_fields(old["_catalogue"], "labels", "name_columns", "items", **catalogue),
        functions=_Fields(
            _fields(functions, "numbers", "centres", "scales", products="crossed"),
            level_variables=functions["levels"][0],
            level_codes=functions["levels"][1],
            curves=[_Fields(variable=index, quantiles=knots) for index, knots in curves],
        ),
        prior=_Fields(_fields(prior, "noises", "log_odds", "unit"), variances=_Fields(terms)),
        answers=[_Fields(a=a, b=b, grade=grade) for a, b, grade in old["_told"]],
        posterior=fitted and _fields(fitted[0], "mean", "covariance", "shares", "converged"),
    )


# Each estimator's settings, an attribute that shows it to be fitted, and how to read its fit.
_NAMED_BASIS = "dimension", "orders_", _named_basis
_SPLITTER = "n_splits user random_state", "", lambda _: None
_ESTIMATORS: dict[str, tuple[str, str, Callable[[Opaque], Any]]] = {
    "preference_classifier": (
        "basis dimension classifier C user monotonic suffixes scale random_state",
        "classes_",
        _preferences,
    ),
    "ratings": ("link n_options prior scale", "strengths_", _ratings),
    "panel": ("method scale author_levels expert_levels p q max_iter", "n_iter_", _panel),
    "pair_difference": ("transformer suffixes context", "transformer_", _difference),
    "polynomial_basis": _NAMED_BASIS,
    "fourier_basis": _NAMED_BASIS,
    "haar_basis": _NAMED_BASIS,
    "spline_basis": _NAMED_BASIS,
    "known_user_split": _SPLITTER,
    "new_user_split": _SPLITTER,
}
