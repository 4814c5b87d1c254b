"""OSRM: the answer to `/route`, whose format Mapbox and Valhalla also offer.

Its `weight` is the search's own measure and no time. Only its `steps` tell the mode.
"""

from typing import Any

from prefelicit.routes.fields import Json, amount, child, children, items, reported, text
from prefelicit.routes.geometry import Shape, polyline_near
from prefelicit.routes.legs import BICYCLE, CAR, WALK, Leg, Route, total

NAME = "OSRM"

_MODES = {"walking": WALK, "pushing bike": WALK, "cycling": BICYCLE, "driving": CAR}
_TURNS = {"turn", "end of road", "continue"}
_ROUNDABOUTS = {"roundabout", "rotary", "roundabout turn"}


def recognises(answer: Json) -> bool:
    match answer:
        case {"code": str(), "routes": _} | {
            "routes": [{"legs": _, "duration": int() | float()}, *_]
        }:
            return True
        case {"routes": [], "waypoints": _}:
            return True
        case {"code": str(code)}:
            return code != "Ok" and answer.keys() <= {"code", "message", "data_version"}
    return False


def read(answer: Json) -> list[Route]:
    code = text(answer, "code") or "Ok"
    if code != "Ok" and not (code == "NoRoute" and answer.get("routes") == []):
        raise reported(NAME, text(answer, "message"), code)
    start = _points([each.get("location") for each in children(answer, "waypoints")[:1]])
    return [_route(each, start[0][0] if start else None) for each in children(answer, "routes")]


def _route(route: Json, latitude: float | None) -> Route:
    stages = children(route, "legs")
    steps = [step for stage in stages for step in children(stage, "steps")]
    legs = []
    for step in steps:
        mode = text(step, "mode")
        legs.append(
            Leg(_MODES.get(mode or "", mode), amount(step, "duration"), amount(step, "distance"))
        )

    def whole(name: str) -> float | None:
        stated = amount(route, name)
        return (
            total(amount(stage, name) for stage in stages) if stated is None and stages else stated
        )

    # The steps' lines are exact, where the route's is simplified by default.
    shapes = [_shape(step, latitude) for step in steps]
    return Route(
        legs,
        "routes",
        seconds=whole("duration"),
        waiting=0,
        transfers=0,
        metres=whole("distance"),
        turns=sum(_is_turn(child(step, "maneuver")) for step in steps) if steps else None,
        shapes=list(filter(None, shapes if any(shapes) else [_shape(route, latitude)])),
    )


def _is_turn(maneuver: Json) -> bool:
    kind = text(maneuver, "type")
    return kind in _ROUNDABOUTS or (kind in _TURNS and text(maneuver, "modifier") != "straight")


def _shape(parent: Json, latitude: float | None) -> Shape | None:
    """Read a geometry in any of the formats polyline, polyline6 and geojson."""
    if isinstance(geometry := parent.get("geometry"), dict):
        return _points(items(geometry, "coordinates"))
    return polyline_near(text(parent, "geometry"), latitude, 5)


def _points(positions: list[Any]) -> tuple[tuple[float, float], ...] | None:
    """Turn GeoJSON's positions, longitude first, into points. Return None if one is no place."""
    points = []
    for position in positions:
        match position:
            case [int() | float() as east, int() | float() as north, *_] if (
                abs(east) <= 180 and abs(north) <= 90
            ):
                points.append((north, east))
            case _:
                return None
    return tuple(points)
