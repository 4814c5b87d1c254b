"""Valhalla: the answer to `/route`. The `trip` comes first, and then its `alternates`.

Its `cost` is the search's own measure and no money, so the fare stays unknown.
"""

from prefelicit.routes.fields import (
    Json,
    amount,
    child,
    children,
    malformed,
    moment,
    number,
    reported,
    text,
)
from prefelicit.routes.geometry import polyline
from prefelicit.routes.legs import BICYCLE, CAR, FERRY, WALK, Leg, Route, seconds_between, total

NAME = "Valhalla"

_METRES = {"kilometers": 1000.0, "km": 1000.0, "miles": 1609.344, "mi": 1609.344}
_MODES = {"pedestrian": WALK, "bicycle": BICYCLE, "drive": CAR}
# Types of maneuver.
_TURNS = {*range(9, 17), 26}  # left or right, from slight to a U-turn, and a roundabout
_FERRY_ENTER, _TRANSIT_REMAIN_ON = 28, 32


def recognises(answer: Json) -> bool:
    match answer:
        case {"trip": {"summary": _} | {"legs": _} | {"status": _}} | {"error_code": _}:
            return True
    return False


def read(answer: Json) -> list[Route]:
    if "error_code" in answer:
        raise reported(NAME, answer.get("error"), answer["error_code"])
    trip = child(answer, "trip")
    if status := number(trip, "status"):
        raise reported(NAME, text(trip, "status_message"), status)
    if not (children(trip, "legs") or child(trip, "summary")):
        return []
    alternates = [child(each, "trip") for each in children(answer, "alternates")]
    return [_route(trip, "trip"), *(_route(each, "alternates") for each in alternates)]


def _route(trip: Json, source: str) -> Route:
    if (unit := _METRES.get(text(trip, "units") or "km")) is None:
        raise malformed("units", "kilometers or miles")
    # Valhalla's legs lie between the stops that were asked for; a mode holds for a maneuver.
    stages = children(trip, "legs")
    maneuvers = [each for stage in stages for each in children(stage, "maneuvers")]
    legs = [_leg(maneuver, unit) for maneuver in maneuvers]
    summaries = [child(each, "summary") for each in ([trip] if trip.get("summary") else stages)]
    length = total(amount(summary, "length") for summary in summaries)
    shapes = [polyline(text(stage, "shape"), 6) for stage in stages]
    rides = any(leg.is_transit for leg in legs)
    return Route(
        legs,
        source,
        seconds=total(amount(summary, "time") for summary in summaries),
        waiting=None if rides else 0,
        transfers=None if rides else 0,
        metres=None if length is None else length * unit,
        turns=sum(number(each, "type") in _TURNS for each in maneuvers) if maneuvers else None,
        shapes=[shape for shape in shapes if shape],
    )


def _leg(maneuver: Json, unit: float) -> Leg:
    mode, kind = text(maneuver, "travel_mode"), number(maneuver, "type")
    seconds, length = amount(maneuver, "time"), amount(maneuver, "length")
    metres = None if length is None else length * unit
    if mode != "transit":
        is_ferry = maneuver.get("ferry") or kind == _FERRY_ENTER
        return Leg(FERRY if is_ferry else _MODES.get(mode or "", mode), seconds, metres)
    # The maneuver's time includes the wait, so the ride's is taken from the timetable.
    info = child(maneuver, "transit_info")
    stops = children(info, "transit_stops") or [{}]
    ends = moment(stops[0], "departure_date_time"), moment(stops[-1], "arrival_date_time")
    return Leg(
        text(maneuver, "travel_type") or mode,
        seconds_between(*ends),
        metres,
        is_transit=True,
        stays_on=kind == _TRANSIT_REMAIN_ON,
        line=text(info, "short_name", "long_name", "onestop_id"),
    )
