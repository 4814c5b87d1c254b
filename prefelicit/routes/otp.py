"""OpenTripPlanner 1 and 2: REST, and the GraphQL queries `plan`, `planConnection` and `trip`.

A GraphQL client chooses its fields and may rename and nest its queries, so plans are found by
their contents. An answer with several plans gives the routes of each in turn.
"""

from collections.abc import Iterator
from typing import Any

from prefelicit.routes.fields import (
    Json,
    amount,
    child,
    children,
    field,
    items,
    moment,
    number,
    objects,
    reported,
    text,
)
from prefelicit.routes.geometry import polyline
from prefelicit.routes.itineraries import read_leg
from prefelicit.routes.legs import Route
from prefelicit.routes.otp_fares import read_fare
from prefelicit.routes.transmodel import in_plan_names

NAME = "OpenTripPlanner"

_DEEPEST_PLAN = 4
_LISTS = ("itineraries", "edges", "tripPatterns")
_TIMES = ("duration", "start", "end", "startTime", "endTime", "walkTime", "waitingTime")
_ITINERARY_FIELDS = ("legs", *_TIMES, "walkDistance", "numberOfTransfers", "generalizedCost")
# These say that a sound request has no connection; the others, that the request is at fault.
_NO_CONNECTION = {
    "NO_STOPS_IN_RANGE",
    "NO_TRANSIT_CONNECTION",
    "NO_TRANSIT_CONNECTION_IN_SEARCH_WINDOW",
    "WALKING_BETTER_THAN_TRANSIT",
    "PATH_NOT_FOUND",
    "NO_TRANSIT_TIMES",
    "noStopsInRange",
    "noTransitConnection",
    "noTransitConnectionInSearchWindow",
    "walkingBetterThanTransit",
}


def recognises(answer: Json) -> bool:
    return (
        any(_plans(answer))
        or isinstance(answer.get("error"), dict)
        or (isinstance(answer.get("errors"), list) and bool(answer["errors"]))
    )


def read(answer: Json) -> list[Route]:
    plans = list(_plans(answer))
    routes = [_route(each, name) for name, _, nodes in plans for each in objects(nodes, name)]
    # Beside routes, an error concerns a field, which is then a gap, or one mode of several.
    if not routes:
        _raise_errors(answer, [plan for _, plan, _ in plans])
    return routes


def _plans(parent: Json, name: str = "plan", depth: int = 0) -> Iterator[tuple[str, Json, list]]:
    """Yield each plan's key, the plan, and its itineraries."""
    for key, value in parent.items():
        if isinstance(value, list) and (key in _LISTS or (depth and value)):
            nodes = [each.get("node", each) if isinstance(each, dict) else each for each in value]
            nodes = [node for node in nodes if node is not None]
            fields = _ITINERARY_FIELDS if key in _LISTS else ("legs",)
            if any(_has_any(node, fields) for node in nodes) or (key in _LISTS and not nodes):
                yield name, parent, nodes
                return
    if field(parent, "routingErrors") is not None and not any(map(parent.get, _LISTS)):
        yield name, parent, []
    elif depth < _DEEPEST_PLAN:
        for key, value in parent.items():
            if isinstance(value, dict):
                yield from _plans(value, key, depth + 1)


def _has_any(node: Any, names: tuple[str, ...]) -> bool:
    return isinstance(node, dict) and any(field(node, name) is not None for name in names)


def _raise_errors(answer: Json, plans: list[Json]) -> None:
    for error in items(answer, "errors"):
        raise reported(NAME, text(error, "message") if isinstance(error, dict) else error)
    if error := child(answer, "error"):
        code = text(error, "message", "id")
        if not (plans and code in _NO_CONNECTION):
            raise reported(NAME, text(error, "msg"), code)
    for plan in plans:
        for error in children(plan, "routingErrors"):
            if (code := text(error, "code")) not in _NO_CONNECTION:
                raise reported(NAME, text(error, "description", "inputField"), code)
    if not plans:
        raise reported(NAME, None)


def _route(itinerary: Json, source: str) -> Route:
    # Sums over the legs would be wrong if one had failed.
    listed = [] if None in items(itinerary, "legs") else children(itinerary, "legs")
    itinerary, listed = in_plan_names(itinerary), list(map(in_plan_names, listed))
    legs = [read_leg(leg, polyline(text(child(leg, "legGeometry"), "points"), 5)) for leg in listed]
    transfers = amount(itinerary, "numberOfTransfers")
    waiting = number(itinerary, "waitingTime")
    return Route(
        legs,
        source,
        seconds=amount(itinerary, "duration"),
        walking=amount(itinerary, "walkTime"),
        waiting=None if waiting is None else max(waiting, 0),  # delays can make legs overlap
        transfers=amount(itinerary, "transfers") if transfers is None else transfers,
        metres=amount(itinerary, "distance"),
        fare=read_fare(itinerary, listed, legs),
        start=moment(itinerary, "start") or moment(itinerary, "startTime"),
        end=moment(itinerary, "end") or moment(itinerary, "endTime"),
    )
