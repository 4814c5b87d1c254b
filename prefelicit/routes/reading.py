"""From a router's answer to routes: which router gave it, and what all of them leave to derive."""

import json
from collections import Counter
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from prefelicit.routes import motis, osrm, otp, valhalla
from prefelicit.routes.fares import FREE
from prefelicit.routes.fields import RouterAnswerError
from prefelicit.routes.geometry import Polyline
from prefelicit.routes.legs import Route, measure_legs
from prefelicit.routes.table import route_table

# OpenTripPlanner comes last, since its answers have the fewest fixed keys.
_ROUTERS = (valhalla, osrm, motis, otp)


def read_routes(answer: Any) -> pd.DataFrame:
    """Return one row for each route of a router's answer, in the router's order.

    `answer` is the parsed JSON of OpenTripPlanner, MOTIS, Valhalla or OSRM, or the path of a file
    that holds it. `time` (door to door), `walk` and `wait` are in minutes, `distance` in km, and
    `cost` is an adult's fare. What the answer does not tell is a gap; docs/routes.md has every
    column. A router's error or an unknown format raises `RouterAnswerError`.

    >>> legs = [{"mode": "WALK", "duration": 240}, {"mode": "BUS", "duration": 900}]
    >>> answer = {"data": {"plan": {"itineraries": [{"duration": 1200, "legs": legs}]}}}
    >>> read_routes(answer)[["time", "walk", "wait", "changes", "cost"]]
       time  walk  wait  changes  cost
    0  20.0   4.0   1.0      0.0   NaN
    """
    return route_table(load_routes(answer))


def load_routes(answer: Any) -> list[Route]:
    """As `parse_routes`, but also take a path."""
    if isinstance(answer, str) and answer.lstrip().startswith("{"):
        raise RouterAnswerError("Give the router's answer parsed, as by json.loads, or as a path.")
    if not isinstance(answer, str | PathLike):
        return parse_routes(answer)
    try:
        parsed = json.loads(Path(answer).read_bytes())
    except ValueError as error:
        raise RouterAnswerError(f"{answer} is not JSON: {error}.") from None
    return parse_routes(parsed)


def parse_routes(answer: Any) -> list[Route]:
    """Return the routes of parsed JSON. This opens no file, so it can take a request's body."""
    if (router := _find_router(answer)) is None:
        raise RouterAnswerError(
            "This is no answer of OpenTripPlanner (REST or GraphQL), MOTIS, Valhalla "
            "or OSRM. Give the whole JSON object that the router sent."
        )
    routes = router.read(answer)
    measure_legs(leg for each in routes for leg in each.legs if isinstance(leg.shape, Polyline))
    _keep_one_currency(routes)
    _drop_lone_zeros(routes)
    return routes


def is_router_answer(answer: Any) -> bool:
    """Whether parsed JSON has the form of a router's answer, or of its error."""
    return _find_router(answer) is not None


def _find_router(answer: Any) -> ModuleType | None:
    if not isinstance(answer, dict):
        return None
    return next((router for router in _ROUTERS if router.recognises(answer)), None)


def _keep_one_currency(routes: list[Route]) -> None:
    """Drop the fares that are not in the commonest currency, since they cannot be compared."""
    paid = [(route, route.fare.currency) for route in routes if route.fare and route.fare.price]
    counts = Counter(currency for _, currency in paid)
    for route, currency in paid:
        if currency != counts.most_common(1)[0][0]:
            route.fare = None


def _drop_lone_zeros(routes: list[Route]) -> None:
    """Where no ride has a price, compare no costs: beside a 0, a gap counts as the worst fare."""
    fares = [route.fare for route in routes]
    if None in fares and all(fare is None or fare is FREE for fare in fares):
        for route in routes:
            route.fare = None
