"""Routes as a table of options, in the units of the demo's log."""

import math
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.routes.legs import Route
from prefelicit.routes.overlap import largest_overlaps, route_overlaps
from prefelicit.tables.headers import match_headers

_NUMBERS: dict[str, Callable[[Route], float]] = {
    "time": lambda route: _in_units(route.total_seconds(), 60),
    "walk": lambda route: _in_units(route.walking_seconds(), 60),
    "wait": lambda route: _in_units(route.waiting_seconds(), 60),
    "changes": lambda route: _in_units(route.changes(), 1),
    "distance": lambda route: _in_units(route.total_metres(), 1000),
    "cost": lambda route: round(float(route.fare.price), 6) if route.fare else math.nan,
    "turns": lambda route: _in_units(route.turns, 1),
}
_LABELS: dict[str, Callable[[Route], str | None]] = {
    "currency": lambda route: route.fare.currency if route.fare else None,
    "mode": Route.main_mode,
    "lines": lambda route: _lines(route),
    "departure": lambda route: _as_text(route.departure()),
    "arrival": lambda route: _as_text(route.arrival()),
    "source": lambda route: route.source,
}
_COLUMNS = (*_NUMBERS, "overlap", *_LABELS)


def route_columns(routes: list[Route], names: Iterable[str] = _COLUMNS) -> dict[str, list[Any]]:
    """Return the columns of `read_routes` as lists. A gap is NaN in numbers, and None in text.

    Only those among `names` are computed, which spares a service the geometry of `overlap`.
    """
    columns: dict[str, list[Any]] = {}
    for name in match_headers(_COLUMNS, list(names)).values():
        if name == "overlap":
            columns[name] = largest_overlaps(route_overlaps(routes)).tolist()
        else:
            columns[name] = list(map(_NUMBERS.get(name) or _LABELS[name], routes))
    return columns


def route_table(routes: list[Route]) -> pd.DataFrame:
    """Return the table of `read_routes` for routes that are already parsed."""
    columns = {
        name: np.array(values, dtype=object if name in _LABELS else float)
        for name, values in route_columns(routes).items()
    }
    return pd.DataFrame(columns, copy=False)


def _in_units(value: float | None, unit: float) -> float:
    return math.nan if value is None else value / unit


def _lines(route: Route) -> str | None:
    return " > ".join(leg.line or leg.mode or "?" for leg in route.legs if leg.is_transit) or None


def _as_text(time: datetime | None) -> str | None:
    return time.isoformat(timespec="seconds") if time else None
