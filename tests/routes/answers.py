"""Small synthetic answers in each router's format."""

from datetime import UTC, datetime

NOON = 1_700_000_000  # 2023-11-14T22:13:20Z
KM = 1 / 111.195  # in degrees of latitude


def encode(points, digits=5):
    """Google's polyline algorithm, one number at a time."""
    text, before = "", (0, 0)
    for point in points:
        scaled = [round(degrees * 10**digits) for degrees in point]
        for step in (scaled[0] - before[0], scaled[1] - before[1]):
            step = ~(step << 1) if step < 0 else step << 1
            while step >= 32:
                text, step = text + chr((32 | step & 31) + 63), step >> 5
            text += chr(step + 63)
        before = scaled
    return text


def path(*kilometres):
    """Points so many kilometres north and east of 60° N, 25° E."""
    return [(60 + north * KM, 25 + 2 * east * KM) for north, east in kilometres]


def iso(minute):
    return datetime.fromtimestamp(NOON + 60 * minute, UTC).isoformat().replace("+00:00", "Z")


def leg(mode, start, end, **fields):
    """A leg of OpenTripPlanner's, between two minutes."""
    times = {"startTime": (NOON + 60 * start) * 1000, "endTime": (NOON + 60 * end) * 1000}
    return {"mode": mode, **times, **fields}


def plan(*itineraries):
    listed = [{"legs": each} if isinstance(each, list) else each for each in itineraries]
    return {"data": {"plan": {"itineraries": listed}}}


def ride(line, points, minutes=10):
    geometry = {"points": encode(points)}
    return leg("BUS", 0, minutes, route={"shortName": line}, legGeometry=geometry)


def motis_leg(mode, start, end, **fields):
    times = {"startTime": iso(start), "endTime": iso(end), "scheduledStartTime": iso(start)}
    return {"mode": mode, "duration": 60 * (end - start), **times, **fields}


def valhalla_trip(seconds, length, maneuvers=(), units="kilometers", points=()):
    summary = {"time": seconds, "length": length, "cost": 999}
    stage = {"summary": summary, "maneuvers": list(maneuvers), "shape": encode(points, 6)}
    return {"trip": {"status": 0, "units": units, "summary": summary, "legs": [stage]}}


def osrm(*geometries, steps=()):
    route = {"duration": 600, "weight": 999, "distance": 4000, "legs": [{"steps": list(steps)}]}
    return {"code": "Ok", "routes": [route | {"geometry": each} for each in geometries]}
