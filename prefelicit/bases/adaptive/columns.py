"""The functions of the adaptive basis, as products of atoms, and the prior on each."""

import math
from collections.abc import Collection
from typing import NamedTuple

from prefelicit.bases.adaptive.shapes import Shape
from prefelicit.bases.protocol import ALWAYS, CoefficientPrior, Factor, position_prior
from prefelicit.tables.encoding import Variable

LINE, CURVE, LEVEL, VALUE, SHAPE = range(5)


class Atom(NamedTuple):
    """A function of unit size. `source` is its variable, or for a SHAPE the shape's number.

    A LINE is a standard score and a CURVE a polynomial of order `detail`. LEVEL and VALUE indicate
    the level, or the common value, at position `detail`.
    """

    kind: int
    source: int
    detail: int = 0


Column = tuple[Atom, ...]  # sorted


def product(*atoms: Atom) -> Column:
    return tuple(sorted(atoms))


def describe(
    column: Column, variables: list[Variable], shapes: dict[int, Shape]
) -> tuple[str, tuple[int, ...]]:
    """Return a column's kind, and the variables that it depends on."""
    sources = {atom.source for atom in column if atom.kind != SHAPE}
    last = column[-1]
    if last.kind == SHAPE:
        shape = shapes[last.source]
        return shape.kind, tuple(sorted(sources | shape.variables(len(variables))))
    if len(sources) > 1:
        kind = "context" if any(variables[index].is_context for index in sources) else "interaction"
    else:
        kind = {LINE: "linear", LEVEL: "levels"}.get(last.kind, "smooth")
    return kind, tuple(sorted(sources))


def has_bounded_slopes(
    column: Column, held: Collection[int], variables: list[Variable], shapes: dict[int, Shape]
) -> bool:
    """Return whether the column's slopes by the `held` variables have bounds in closed form.

    A shape of several variables has them only as a kink or a step, times nothing that is held.
    """
    *others, last = column
    if last.kind != SHAPE:
        return True
    inputs = shapes[last.source].variables(len(variables))
    if len(inputs) == 1 or inputs.isdisjoint(held):
        return True
    is_ridge = shapes[last.source].kind in ("kink", "step")
    return is_ridge and not any(atom.source in held for atom in others)


def prior_of(
    column: Column, variables: list[Variable], shapes: dict[int, Shape]
) -> CoefficientPrior:
    """Pool by kind, by variable and by term, and expect less of more variables and higher orders.

    The numbers are the means and standard deviations of weak priors on logarithmic scales; data
    overrule them quickly.
    """
    kind, inputs = describe(column, variables, shapes)
    if variables[inputs[0]].is_position:
        return position_prior(column)
    size: dict[Factor, float] = {("scale",): 2.5}
    term: Factor = (kind, *inputs)
    if kind == "linear":
        return CoefficientPrior(column, -0.5, size | {(kind,): 1.0, term: 1.0}, 3.0, {(kind,): 1.5})
    if kind == "levels":
        return CoefficientPrior(column, -0.5, size | {(kind,): 1.0, term: 2.0}, ALWAYS, {})
    if column[-1].kind == SHAPE:
        extra = len(column) - 1
        return CoefficientPrior(column, -1.0 - 2 * extra, size | {column: 2.0}, -4.0 * extra, {})

    family: Factor = (kind, "of", len(inputs))
    log_variance = -2.5 if len(inputs) == 1 else -3.5 - 2.5 * (len(inputs) - 2)
    log_odds = 0.5 - 1.5 * (len(inputs) - 1)
    if column[-1].kind == VALUE:
        family, term = ("values",), ("values", *inputs)
        log_odds -= 1.0
    size |= {family: 2.0, term: 1.2} | {("variable", index): 0.7 for index in inputs}
    odds = {family: 1.5, term: 2.0} | {("variable", index): 1.0 for index in inputs}
    orders = [atom.detail for atom in column if atom.kind == CURVE]
    if len(column) + sum(orders) - len(orders) > 2:
        # Past second order the prior is sparser, with a wider slab so that the two are distinct.
        log_variance, log_odds = log_variance + 1, log_odds - 2
        odds[("high", len(inputs) > 1)] = 2.5
    roughness = math.log(max(math.prod(orders) / (2 if kind == "smooth" else 1), 1))
    if roughness:
        decay = ("decay", len(inputs) > 1)
        size |= {decay: 1.2 * roughness, ("decay", *term): roughness}
        size[("cutoff", *term)] = 0.2 * (sum(orders) - len(orders))
        odds |= {decay: roughness, ("bent",): 1.5}
    return CoefficientPrior(
        column, log_variance - 3.0 * roughness, size, log_odds - roughness, odds
    )
