"""The fields of a leg that MOTIS has in common with OpenTripPlanner, whose API it follows."""

from datetime import datetime

from prefelicit.routes.fields import Json, amount, child, field, moment, number, text
from prefelicit.routes.geometry import Points, Shape
from prefelicit.routes.legs import BICYCLE, CAR, WALK, Leg, seconds_between

_STREET_MODES = {
    "walk": WALK,
    "foot": WALK,
    "leg_switch": WALK,
    "bicycle": BICYCLE,
    "bike": BICYCLE,
    "bicycle_rent": BICYCLE,
    "car": CAR,
    "car_parking": CAR,
    "car_dropoff": CAR,
    "hgv": CAR,
    "scooter": "scooter",
    "micromobility": "scooter",
    "rental": "rental",
}
_RENTED_MODES = {"bicycle_rent", "rental", "scooter", "micromobility"}
_HIRE_FIELDS = ("rentedBike", "rentedCar", "rentedVehicle", "hailedCar", "rideHailingEstimate")


def read_leg(leg: Json, shape: Shape | None) -> Leg:
    """Read a leg, whose decoding of `legGeometry` is the router's own."""
    mode = (text(leg, "mode") or "").lower() or None
    is_transit = field(leg, "transitLeg")
    line = None if mode in _STREET_MODES else _line(leg)
    if is_transit is None and (mode or line):
        is_transit = mode not in _STREET_MODES
    start, end = _time(leg, "startTime", "start"), _time(leg, "endTime", "end")
    seconds = amount(leg, "duration")
    origin, destination = child(leg, "from"), child(leg, "to")
    return Leg(
        mode=_STREET_MODES.get(mode or "", mode),
        seconds=seconds_between(start, end) if seconds is None else seconds,
        metres=amount(leg, "distance"),
        is_transit=None if is_transit is None else bool(is_transit),
        stays_on=bool(field(leg, "interlineWithPreviousLeg")),
        is_hired=not is_transit
        and mode != WALK
        and (mode in _RENTED_MODES or any(field(leg, name) for name in _HIRE_FIELDS)),
        line=line if is_transit else None,
        origin=text(origin, "name"),
        destination=text(destination, "name"),
        start=start,
        end=end,
        shape=shape or _straight_line(origin, destination),
    )


def _line(leg: Json) -> str | None:
    if isinstance(route := leg.get("route"), dict):
        return text(route, "shortName", "longName", "gtfsId", "id")
    return text(leg, "routeShortName", "displayName", "routeLongName", "route", "routeId")


def _time(leg: Json, plain: str, nested: str) -> datetime | None:
    """Return the time that is expected, or else the timetable's."""
    if time := moment(leg, plain):
        return time
    if not isinstance(times := leg.get(nested), dict):
        return moment(leg, nested)  # a client's alias of the plain field
    return moment(child(times, "estimated"), "time") or moment(times, "scheduledTime")


def _straight_line(*places: Json) -> Points | None:
    points = []
    for place in places:
        latitude, longitude = number(place, "lat"), number(place, "lon")
        if latitude is None or longitude is None:
            return None
        points.append((latitude, longitude))
    return tuple(points)
