import pytest

from prefelicit.routes import RouterAnswerError, read_routes
from tests.routes.answers import encode, iso, path


def trip(*patterns, **fields):
    return {"data": {"trip": {"tripPatterns": list(patterns), **fields}}}


def leg(mode, start, end, **fields):
    times = {"aimedStartTime": iso(0), "expectedStartTime": iso(start), "aimedEndTime": iso(end)}
    return {"mode": mode, **times, **fields}


def test_a_trip_pattern():
    shape = {"points": encode(path((1, 0), (4, 0)))}
    seated = {"interchangeFrom": {"staySeated": True}}
    legs = [
        leg("foot", 0, 4, distance=1000),
        leg("bus", 6, 10, line={"publicCode": "31"}, pointsOnLink=shape),
        leg("bus", 10, 15, line={"name": "Ring"}, distance=500, **seated),
        leg("metro", 18, 25, line={"publicCode": "5"}, distance=6000),
    ]
    routes = read_routes(trip({"legs": legs}, {"legs": legs, "distance": 11000}))
    totals = routes.loc[0, ["time", "walk", "wait", "changes"]]
    assert totals.tolist() == [25, 4, 5, 1]
    assert routes["distance"].tolist() == pytest.approx([10.5, 11], abs=0.01)
    assert routes.loc[0, ["mode", "lines"]].tolist() == ["metro", "31 > Ring > 5"]


def test_no_connection_is_no_error():
    assert read_routes(trip()).empty
    assert read_routes(trip(routingErrors=[{"code": "noTransitConnection"}])).empty
    with pytest.raises(RouterAnswerError, match="outsideBounds"):
        read_routes(trip(routingErrors=[{"code": "outsideBounds"}]))


def test_a_leg_without_a_shape_runs_between_its_places():
    ends = zip(("fromPlace", "toPlace"), path((0, 0), (1, 0)), strict=True)
    places = {name: {"latitude": north, "longitude": east} for name, (north, east) in ends}
    shape = {"points": encode(path((0, 0), (2, 0)))}
    short, long = leg("foot", 0, 9, **places), leg("foot", 0, 20, pointsOnLink=shape)
    overlaps = read_routes(trip({"legs": [short]}, {"legs": [long]}))["overlap"]
    assert overlaps.tolist() == pytest.approx([1, 0.5], abs=0.05)
