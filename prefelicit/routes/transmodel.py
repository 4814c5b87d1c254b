"""OpenTripPlanner's Transmodel API, whose `trip` query has other names for the same fields."""

from prefelicit.routes.fields import Json, child, field, text

_TIMES = {
    "startTime": ("expectedStartTime", "aimedStartTime"),
    "endTime": ("expectedEndTime", "aimedEndTime"),
}


def in_plan_names(fields: Json) -> Json:
    """Return a trip pattern or its leg with the fields of `plan` added. Those of `plan` stay."""
    added: Json = {
        name: next(filter(None, (field(fields, each) for each in own)), None)
        for name, own in _TIMES.items()
    }
    if isinstance(line := fields.get("line"), dict):
        added["route"] = text(line, "publicCode", "name", "id")
    for name in ("from", "to"):
        if isinstance(place := field(fields, name + "Place"), dict):
            added[name] = place | {"lat": place.get("latitude"), "lon": place.get("longitude")}
    added["legGeometry"] = field(fields, "pointsOnLink")
    added["interlineWithPreviousLeg"] = field(child(fields, "interchangeFrom"), "staySeated")
    return {name: value for name, value in added.items() if value} | fields
