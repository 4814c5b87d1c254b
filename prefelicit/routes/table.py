"""Routes as a table of options, in the units of the demo's log."""

import math
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.routes.legs import Route
from prefelicit.routes.overlap import largest_overlaps, route_overlaps

_LABELS = ("currency", "mode", "lines", "departure", "arrival", "source")


def route_columns(routes: list[Route]) -> dict[str, list[Any]]:
    """Return the columns of `read_routes` as lists. A gap is NaN in numbers, and None in text."""
    return {
        "time": [_in_units(route.total_seconds(), 60) for route in routes],
        "walk": [_in_units(route.walking_seconds(), 60) for route in routes],
        "wait": [_in_units(route.waiting_seconds(), 60) for route in routes],
        "changes": [_in_units(route.changes(), 1) for route in routes],
        "distance": [_in_units(route.total_metres(), 1000) for route in routes],
        "cost": [round(float(route.fare.price), 6) if route.fare else math.nan for route in routes],
        "turns": [_in_units(route.turns, 1) for route in routes],
        "overlap": largest_overlaps(route_overlaps(routes)).tolist(),
        "currency": [route.fare.currency if route.fare else None for route in routes],
        "mode": [route.main_mode() for route in routes],
        "lines": [_lines(route) for route in routes],
        "departure": [_as_text(route.departure()) for route in routes],
        "arrival": [_as_text(route.arrival()) for route in routes],
        "source": [route.source for route in routes],
    }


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
