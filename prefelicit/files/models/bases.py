"""The state of the bases, and of `PairDifference`."""

from typing import Any

import numpy as np

from prefelicit.bases.adaptive.axes import MAX_ORDER, Axes
from prefelicit.bases.adaptive.basis import AdaptiveBasis
from prefelicit.bases.adaptive.columns import CURVE, LEVEL, LINE, SHAPE, VALUE, Atom, product
from prefelicit.bases.adaptive.shapes import Shape
from prefelicit.bases.difference import PairDifference
from prefelicit.bases.fixed import FixedBasis
from prefelicit.bases.named import BASES, MAX_DIMENSION, SplineBasis, factor_rows
from prefelicit.bases.protocol import Basis
from prefelicit.files.models.columns import read_columns, read_layout, write_columns, write_layout
from prefelicit.files.models.state import State, restored
from prefelicit.tables.encoding import Variable

_ATOMS = {"line": LINE, "curve": CURVE, "level": LEVEL, "value": VALUE, "shape": SHAPE}
_ATOM_NAMES = {kind: name for name, kind in _ATOMS.items()}
# Each shape's parameters, in the order of `Shape.parameters`: first those with a number for each
# of its inputs, then the single numbers.
_SHAPES = {
    "bump": (["centre", "log_sharpness"], []),
    "step": (["normal"], ["offset", "log_sharpness"]),
    "kink": (["normal"], ["offset", "log_sharpness"]),
    "power": (["normal"], ["offset", "log_sharpness", "log_power"]),
}


def write_named(basis: Any) -> State | None:
    if not hasattr(basis, "orders_"):
        return None
    state = State(
        columns=write_columns(basis), low=basis.low_, span=basis.span_, orders=basis.orders_
    )
    if isinstance(basis, SplineBasis):
        state.fields |= {"knots": basis.knots_, "mixture": basis.mixture_}
    return state


def read_named(basis: Any, state: State) -> None:
    read_columns(basis, state.part("columns"))
    count = basis.n_features_in_
    basis.low_, basis.span_ = state.floats("low", count), state.floats("span", count)
    basis.orders_ = state.indices("orders", MAX_DIMENSION + 1, None, count)
    basis.factors_ = factor_rows(basis.orders_)
    if isinstance(basis, SplineBasis):
        top = int(basis.orders_.max())
        basis.knots_ = state.floats("knots", top + min(3, top) + 2)
        basis.mixture_ = state.floats("mixture", top + 1, top + 1)


def write_difference(step: PairDifference) -> State | None:
    if not hasattr(step, "transformer_"):
        return None
    return State(
        columns=write_columns(step),
        header=step.columns_,
        layout=write_layout(step.layout_),
        inputs=step.inputs_,
        transformer=step.transformer_,
    )


def read_difference(step: PairDifference, state: State) -> None:
    if step.transformer is not None and not hasattr(step.transformer, "transform"):
        raise ValueError(f"the setting transformer is {step.transformer!r}, not a transformer.")
    read_columns(step, state.part("columns"))
    step.columns_, step.inputs_ = state.many("header", str), state.many("inputs", str)
    step.layout_ = read_layout(state.part("layout"))
    step.transformer_ = _read_transformer(state) if state.has("transformer") else None


def write_basis(basis: Basis) -> State:
    if isinstance(basis, AdaptiveBasis):
        return _write_adaptive(basis)
    assert isinstance(basis, FixedBasis)
    return State(
        kind=basis.family,
        numbers=np.array(basis.numbers, dtype=int),
        categories=np.array(basis.categories, dtype=int),
        gaps=np.array(basis.gaps, dtype=int),
        apart=np.array(basis.apart, dtype=int),
        transformer=basis.transformer,
        width=basis.width,
    )


def read_basis(state: State, variables: list[Variable]) -> Basis:
    if state.value("kind") == "adaptive":
        return _read_adaptive(state, variables)
    return read_fixed(state, variables)


def read_fixed(state: State, variables: list[Variable]) -> FixedBasis:
    family = state.choice("kind", ["linear", *BASES, "transformer"])
    numbers, categories, gaps = (
        state.indices(name, len(variables), None).tolist()
        for name in ("numbers", "categories", "gaps")
    )
    features = [index for index, variable in enumerate(variables) if not variable.is_context]
    state.require(sorted(numbers + categories + gaps) == features, "numbers", "the other features")
    state.require(all(variables[index].levels for index in categories), "categories", "categories")
    if family == "linear":
        transformer, width = (
            state.choice("transformer", [None]),
            state.choice("width", [len(numbers)]),
        )
    elif family in BASES:
        transformer = state.one("transformer", BASES[family])
        shape = np.shape(getattr(transformer, "orders_", ()))
        state.require(shape[1:] == (len(numbers),), "transformer", "fitted to the numbers")
        width = state.choice("width", shape[:1])
    else:
        transformer, width = _read_transformer(state), state.index("width", 2 * MAX_DIMENSION + 1)
    return restored(
        FixedBasis,
        variables=variables,
        family=family,
        numbers=numbers,
        categories=categories,
        gaps=gaps,
        apart=state.indices("apart", len(numbers), None).tolist(),
        transformer=transformer,
        width=width,
    )


def _read_transformer(state: State) -> Any:
    state.require(hasattr(state.value("transformer"), "transform"), "transformer", "a transformer")
    return state.value("transformer")


def _write_adaptive(basis: AdaptiveBasis) -> State:
    axes, numbers = basis.axes, list(basis.shapes)

    def write_atom(atom: Atom) -> State:
        kind = _ATOM_NAMES[atom.kind]
        if kind == "shape":
            return State(kind=kind, shape=numbers.index(atom.source))
        state = State(kind=kind, variable=atom.source)
        if kind == "value":
            state.fields["value"] = axes.common_values[atom.source, atom.detail]
        elif kind != "line":
            state.fields["order" if kind == "curve" else "level"] = atom.detail
        return state

    return State(
        kind="adaptive",
        axes=State(
            means=axes.means,
            deviations=axes.deviations,
            centres=axes.centres,
            widths=axes.widths,
            top_orders=axes.top_orders,
            chebyshev_coef=axes.mixtures,
        ),
        shapes=[_write_shape(shape, len(basis.variables)) for shape in basis.shapes.values()],
        functions=[State(factors=[*map(write_atom, column)]) for column in basis.columns],
    )


def _read_adaptive(state: State, variables: list[Variable]) -> AdaptiveBasis:
    count = len(variables)
    shapes = dict(enumerate(_read_shape(each, count) for each in state.parts("shapes")))
    values: dict[tuple[int, float], int] = {}  # where each common value is kept

    def read_atom(atom: State) -> Atom:
        kind = atom.choice("kind", _ATOMS)
        if kind == "shape":
            return Atom(SHAPE, atom.index("shape", len(shapes)))
        variable, detail = atom.index("variable", count), 0
        if kind == "curve":
            detail = atom.index("order", MAX_ORDER + 1)
        elif kind == "level":
            detail = atom.index("level", len(variables[variable].levels or ()))
        elif kind == "value":
            detail = values.setdefault((variable, atom.number("value")), len(values))
        return Atom(_ATOMS[kind], variable, detail)

    columns = [
        product(*map(read_atom, function.parts("factors", at_least=1)))
        for function in state.parts("functions", at_least=1)
    ]
    common_values = np.full((count, len(values)), np.nan)
    for (variable, value), place in values.items():
        common_values[variable, place] = value
    stored = state.part("axes")
    axes = restored(
        Axes,
        means=stored.floats("means", count),
        deviations=stored.floats("deviations", count),
        centres=stored.floats("centres", count),
        widths=stored.floats("widths", count),
        top_orders=stored.indices("top_orders", MAX_ORDER + 1, count),
        mixtures=stored.floats("chebyshev_coef", count, MAX_ORDER + 1, MAX_ORDER + 1),
        common_values=common_values,
    )
    return AdaptiveBasis(variables, axes, shapes, columns)


def _write_shape(shape: Shape, n_variables: int) -> State:
    """An input of order 0 is its variable's standard score, and any other is a polynomial."""
    vectors, numbers = _SHAPES[shape.kind]
    *parts, rest = np.split(shape.parameters, len(shape.rows) * np.arange(1, len(vectors) + 1))
    orders, variables = np.divmod(shape.rows, n_variables)
    parameters = dict(zip(vectors + numbers, [*parts, *rest], strict=True))
    return State(kind=shape.kind, variables=variables, orders=orders, **parameters)


def _read_shape(state: State, n_variables: int) -> Shape:
    kind = state.choice("kind", _SHAPES)
    variables = state.indices("variables", n_variables, None)
    rows = state.indices("orders", MAX_ORDER + 1, len(variables)) * n_variables + variables
    vectors, numbers = _SHAPES[kind]
    parts = [state.floats(name, len(rows)) for name in vectors]
    return Shape(kind, rows.tolist(), np.concatenate([*parts, [*map(state.number, numbers)]]))
