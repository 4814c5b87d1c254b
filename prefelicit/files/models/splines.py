"""The state of scikit-learn's `SplineTransformer`, the commonest basis that users bring.

It holds SciPy's splines, whose private layout changes from one version to the next. So it is
stored by its public attributes.
"""

from typing import Any

import numpy as np
from scipy.interpolate import BSpline
from sklearn.preprocessing import SplineTransformer

from prefelicit.files.models.columns import read_columns, write_columns
from prefelicit.files.models.state import State


def write(model: SplineTransformer) -> State:
    fit = None
    if hasattr(model, "bsplines_"):
        splines = [
            State(knots=each.t, coef=each.c, degree=each.k, extrapolate=each.extrapolate)
            for each in model.bsplines_
        ]
        fit = State(columns=write_columns(model), splines=splines, width=model.n_features_out_)
    output = getattr(model, "_sklearn_output_config", {}).get("transform")
    return State(settings=model.get_params(), output=output, fit=fit)


def read(state: State) -> SplineTransformer:
    # Later versions of scikit-learn have more settings.
    known = SplineTransformer().get_params()
    settings = {name: each for name, each in state.one("settings", dict).items() if name in known}
    model = SplineTransformer()
    if state.has("fit"):
        fit = state.part("fit")
        splines = [_read_spline(each) for each in fit.parts("splines", at_least=1)]
        # A fit to the ends of each range sets whatever private attributes this version has.
        model.fit(np.array([each.t[[each.k, -each.k - 1]] for each in splines]).T)
        model.bsplines_, model.n_features_out_ = splines, fit.one("width", int)
        read_columns(model, fit.part("columns"), len(splines))
    output: Any = state.choice("output", [None, "default", "pandas", "polars"])
    return model.set_params(**settings).set_output(transform=output)


def _read_spline(state: State) -> BSpline:
    knots = state.floats("knots", None)
    degree = state.index("degree", len(knots) // 2)
    coef = state.floats("coef", len(knots) - degree - 1, None)
    extrapolate = state.choice("extrapolate", [True, False, "periodic"])
    # The checking constructor would refuse the equal knots of a constant feature.
    knots, coef = (np.ascontiguousarray(each, dtype=float) for each in (knots, coef))
    return BSpline.construct_fast(knots, coef, degree, extrapolate)
