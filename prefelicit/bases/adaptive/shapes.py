"""Shapes that polynomials describe badly, with parameters that the fit can move."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prefelicit.core.arrays import Floats

_NUDGE = 1e-6
_LOG_SHARPNESS_RANGE = (-1.5, 7.0)
_LOG_POWER_RANGE = (-2.5, 2.0)
_BUMP_LOG_SHARPNESS_RANGE = (-4.0, 2.5)


@dataclass
class Shape:
    """A function of some rows of `Axes.inputs`.

    A "bump" is a Gaussian hill: its parameters are a centre and a log sharpness for each row. The
    others are functions of p = normal · rows - offset: a "step" is a tanh, a "kink" a softened
    max(0, p), and a "power" is a kink raised to a power, which can also be like a root, a logarithm
    or an exponential. Their parameters are the normal, the offset, a log sharpness and, for a
    power, its logarithm.
    """

    kind: str
    rows: list[int]
    parameters: Floats

    @property
    def freedom(self) -> int:
        """The number of parameters that are free; a normal has unit length."""
        return len(self.parameters) - (self.kind != "bump")

    def variables(self, count: int) -> set[int]:
        """Return those of `count` variables that the shape depends on."""
        return {row % count for row in self.rows}

    def single(self) -> "Shape":
        """Return this shape in single precision, unless its slopes need double."""
        dtype = np.float64 if self.kind == "power" else np.float32
        return Shape(self.kind, self.rows, self.parameters.astype(dtype))

    def values(self, inputs: Floats) -> Floats:
        """`inputs` holds this shape's rows alone."""
        if self.kind == "bump":
            return np.exp(-0.5 * (self._offsets(inputs) ** 2).sum(axis=0))
        normal, profile = self._split()
        return self._profile(normal @ inputs, profile)

    def slopes(self, inputs: Floats, values: Floats) -> Floats:
        """Return the derivatives by each parameter, where the shape has these `values`."""
        if self.kind == "bump":
            offsets = self._offsets(inputs)
            sharpness = np.exp(self._split()[1])[:, None]
            return values * np.vstack([offsets * sharpness, -(offsets**2)])
        normal, profile = self._split()
        along = normal @ inputs
        sharpness, beyond = np.exp(profile[1]), along - profile[0]
        if self.kind == "step":
            by_along = sharpness * (1 - values**2)
            by_profile = [-by_along, by_along * beyond]
        elif self.kind == "kink":
            by_along = 1 - np.exp(-sharpness * values)
            by_profile = [-by_along, by_along * beyond - values]
        else:
            nudged = profile + _NUDGE * np.eye(len(profile))
            by_profile = [(self._profile(along, each) - values) / _NUDGE for each in nudged]
            by_along = (self._profile(along + _NUDGE, profile) - values) / _NUDGE
        return np.vstack([(inputs - np.outer(normal, along)) * by_along, *by_profile])

    def steepest_gradient(self) -> Floats:
        """Return a kink's or a step's derivative by each row, where it is largest."""
        normal, profile = self._split()
        return normal * (np.exp(profile[1]) if self.kind == "step" else 1)

    def with_parameters(self, parameters: Floats) -> "Shape":
        """Return this shape with the nearest parameters that are allowed."""
        moved = Shape(self.kind, self.rows, parameters.copy())
        first, rest = moved._split()
        if self.kind == "bump":
            rest[:] = np.clip(rest, *_BUMP_LOG_SHARPNESS_RANGE)
        else:
            first /= np.linalg.norm(first)
            rest[1] = np.clip(rest[1], *_LOG_SHARPNESS_RANGE)
            rest[2:] = np.clip(rest[2:], *_LOG_POWER_RANGE)
        return moved

    def _split(self) -> tuple[Floats, Floats]:
        return self.parameters[: len(self.rows)], self.parameters[len(self.rows) :]

    def _profile(self, along: Floats, profile: Floats) -> Floats:
        sharpness = np.exp(profile[1])
        stretched = sharpness * (along - profile[0])
        if self.kind == "step":
            return np.tanh(stretched)
        if self.kind == "kink":
            # The logarithm is far quicker than log1p, whose digits only a power can show.
            excess = np.log(1 + np.exp(-np.abs(stretched).clip(max=40)))
            return (np.maximum(stretched, 0) + excess) / sharpness
        # Scaled to rise by 2 from -1 to 1, so that the coefficient keeps its meaning as this moves.
        power = np.exp(profile[2])
        low, high = _softplus(sharpness * (np.array([-1.0, 1.0]) - profile[0])) ** power
        return 2 * (_softplus(stretched) ** power - low) / max(high - low, 1e-12) - 1

    def _offsets(self, inputs: Floats) -> Floats:
        centre, log_sharpness = self._split()
        return (inputs - centre[:, None]) * np.exp(log_sharpness)[:, None]


def rough_values(shapes: Sequence[Shape], rows: list[int], inputs: Floats) -> Floats:
    """Return many shapes' values at once, but with sharp corners on the kinks and the steps.

    `inputs` holds the `rows`, which include every shape's own.
    """
    places = {row: place for place, row in enumerate(rows)}
    weights = np.zeros((len(shapes), len(rows) + 1), inputs.dtype)
    for out, shape in zip(weights, shapes, strict=True):
        if shape.kind in ("kink", "step"):
            out[[places[row] for row in shape.rows] + [-1]] = shape.parameters[:-1]
            out *= math.exp(shape.parameters[-1]) if shape.kind == "step" else 1
    values = weights @ np.vstack([inputs, -np.ones_like(inputs[0])])
    for out, shape in zip(values, shapes, strict=True):
        if shape.kind in ("kink", "step"):
            out.clip(*((0, None) if shape.kind == "kink" else (-1, 1)), out=out)
        else:
            out[:] = shape.single().values(inputs[[places[row] for row in shape.rows]])
    return values


def _softplus(values: Floats) -> Floats:
    return np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values).clip(max=40)))
