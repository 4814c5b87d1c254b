import copy
import json
from contextlib import suppress

import numpy as np
import pytest

from prefelicit.routes import RouterAnswerError, parse_routes, read_routes, route_columns
from tests.routes.answers import encode, iso, leg, motis_leg, osrm, path, plan, valhalla_trip

TOTALS = ["time", "walk", "wait", "changes", "distance"]
GAP = np.nan
LEGS = [
    leg("WALK", 0, 5, distance=400),
    leg("BUS", 7, 17, distance=3000, route={"shortName": "7"}),
    leg("BUS", 17, 20, distance=1000, route={"shortName": "8"}, interlineWithPreviousLeg=True),
    leg("RAIL", 24, 40, distance=15_600, route={"shortName": None, "longName": "Coast"}),
]


def assert_totals(answer, *expected):
    np.testing.assert_allclose(read_routes(answer)[TOTALS], expected, rtol=1e-3)


@pytest.mark.parametrize(
    "answer",
    [
        plan(LEGS),
        plan(LEGS)["data"],
        plan(LEGS)["data"]["plan"],
        {"data": {"viewer": plan(LEGS)["data"]}},
        {"data": {"planConnection": {"edges": [None, {"node": {"legs": LEGS}}]}}},
        {"data": {"mine": {"options": [{"node": {"legs": LEGS}}]}}},
        plan(LEGS) | {"errors": [{"message": "Alerts are unavailable."}]},
    ],
)
def test_totals_are_derived_from_the_legs_however_the_plan_is_wrapped(answer):
    assert_totals(answer, [40, 5, 6, 1, 20])
    route = read_routes(answer).iloc[0]
    assert (route["mode"], route["lines"]) == ("rail", "7 > 8 > Coast")
    assert route["departure"] == "2023-11-14T22:13:20+00:00"


def test_the_routers_own_totals_come_first():
    stated = {"duration": 2460, "walkTime": 330, "waitingTime": 420, "transfers": 2, "legs": LEGS}
    assert_totals({"plan": {"itineraries": [stated]}}, [41, 5.5, 7, 2, 20])


def test_a_total_of_changes_that_the_legs_rule_out_is_not_believed():
    assert_totals(plan({"numberOfTransfers": 4, "legs": LEGS[:2]}), [17, 5, 2, 0, 3.4])


def test_cycling_is_not_walking():
    legs = [leg("BICYCLE", 0, 9), leg("WALK", 9, 10), leg("RAIL", 10, 30)]
    assert_totals(plan({"walkTime": 600, "legs": legs}), [30, 1, 0, 0, GAP])


def test_renamed_fields_and_real_time_estimates_are_read():
    def times(scheduled, estimated=None):
        return {"scheduled_time": iso(scheduled), "estimated": estimated and {"time": estimated}}

    legs = [
        {"mode": "TRAM", "start": times(0), "end": times(10, "2023-11-15T00:25:20+02:00")},
        {"mode": "TRAM", "start": times(15), "end": times(20), "interline_with_previous_leg": True},
    ]
    assert_totals(plan(legs), [20, 0, 3, 0, GAP])


@pytest.mark.parametrize(
    ("itinerary", "expected"),
    [
        ({"duration": 600}, [10, GAP, GAP, GAP, GAP]),
        ({"duration": 600, "legs": [{"mode": "WALK"}, {"mode": "BUS"}]}, [10, GAP, GAP, 0, GAP]),
        ({"legs": [{"mode": "BUS", "duration": 60}] * 2}, [GAP, 0, GAP, 1, GAP]),
        ({"legs": [{"mode": "WALK", "duration": 60}] * 2}, [2, 2, 0, 0, GAP]),
        ({"duration": 600, "legs": [{"duration": 240}] * 2}, [10, GAP, 2, GAP, GAP]),
        ({"duration": 600, "legs": [{"mode": "WALK"}]}, [10, 10, 0, 0, GAP]),
        ({"legs": [{"mode": "BUS", "start": 0, "end": 120_000}]}, [2, 0, 0, 0, GAP]),
        ({"walkDistance": 500}, [GAP] * 5),
        ({"duration": 600, "legs": [LEGS[0], None]}, [10, GAP, GAP, GAP, GAP]),
    ],
)
def test_what_cannot_be_derived_is_a_gap(itinerary, expected):
    assert_totals(plan(itinerary), expected)


def test_only_the_columns_asked_for_are_computed():
    assert route_columns(parse_routes(plan(LEGS)), ["Time", "headway"]) == {"time": [40]}


def test_several_plans_follow_one_another():
    plans = {"fast": plan(LEGS), "none": plan(), "slow": plan(LEGS[:1], LEGS[:2])}
    table = read_routes({"data": {name: each["data"]["plan"] for name, each in plans.items()}})
    assert table[["source", "time"]].values.tolist() == [["fast", 40], ["slow", 5], ["slow", 17]]


@pytest.mark.parametrize(("digits", "stated"), [(7, {}), (6, {"precision": 6}), (6, {})])
def test_motis_measures_rides_on_the_map_and_lists_direct_routes_last(digits, stated):
    line = path((0, 0), (3, 0), (3, -4))
    start, end = ({"lat": lat, "lon": lon} for lat, lon in path((0, 0), (0.1, 0)))
    geometry = {"points": encode(line, digits), **stated}
    legs = [
        motis_leg("WALK", 0, 2, to=end, legGeometry={"points": ""}, **{"from": start}),
        motis_leg("SUBURBAN", 5, 15, legGeometry=geometry, **{"from": start}),
    ]
    answer = {
        "direct": [{"duration": 1500, "legs": [motis_leg("BIKE", 0, 25, distance=6000)]}],
        "itineraries": [{"duration": 900, "transfers": 0, "legs": legs}],
    }
    assert_totals(answer, [15, 2, 3, 0, 7.1], [25, 0, 0, 0, 6])
    np.testing.assert_array_equal(read_routes(answer)["cost"], [GAP, GAP])


def test_valhalla_converts_miles_and_its_cost_is_no_money():
    maneuvers = [
        {"type": 1, "travel_mode": "pedestrian", "time": 120},
        {"type": 28, "travel_mode": "pedestrian", "time": 300, "ferry": True},
        {"type": 15, "travel_mode": "pedestrian", "time": 180},
    ]
    answer = valhalla_trip(600, 2, maneuvers, "miles") | {"alternates": [valhalla_trip(900, 2)]}
    assert_totals(answer, [10, 5, 0, 0, 3.2187], [15, GAP, 0, 0, 2])
    np.testing.assert_array_equal(read_routes(answer)[["cost", "turns"]], [[GAP, 1], [GAP, GAP]])


def test_valhalla_takes_rides_from_the_timetable():
    def ride(kind, start, end):
        stops = [{"departure_date_time": iso(start)}, {"arrival_date_time": iso(end)}]
        return {"type": kind, "travel_mode": "transit", "transit_info": {"transit_stops": stops}}

    walk = {"travel_mode": "pedestrian", "time": 180}
    rides = [ride(30, 5, 10), ride(32, 10, 12), ride(31, 16, 30)]
    assert_totals(valhalla_trip(1800, 9, [walk, *rides]), [30, 3, 6, 1, 9])


def test_osrm_tells_its_mode_only_in_steps():
    steps = [
        {"mode": "cycling", "duration": 540, "maneuver": {"type": "depart", "modifier": "left"}},
        {"mode": "pushing bike", "duration": 60, "maneuver": {"type": "turn", "modifier": "left"}},
    ]
    assert_totals(osrm(None), [10, GAP, 0, 0, 4])
    assert_totals(osrm(None, steps=steps), [10, 1, 0, 0, 4])
    assert read_routes(osrm(None, steps=steps)).loc[0, ["mode", "turns"]].tolist() == ["bicycle", 1]


@pytest.mark.parametrize(
    "answer",
    [
        plan(),
        {"plan": {"itineraries": []}, "error": {"id": 404, "message": "PATH_NOT_FOUND"}},
        {"data": {"p": {"edges": [], "routingErrors": [{"code": "NO_TRANSIT_CONNECTION"}]}}},
        {"itineraries": [], "direct": []},
        {"trip": {"status": 0, "legs": []}},
        osrm(),
    ],
)
def test_no_routes_give_an_empty_table(answer):
    table = read_routes(answer)
    assert table.empty
    assert list(table) == list(read_routes(plan(LEGS)))
    assert (table[TOTALS].dtypes == "float64").all()


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"error": {"id": 400, "msg": "Off the map", "message": "OUTSIDE_BOUNDS"}}, "Off the map"),
        ({"errors": [{"message": "Unknown field"}], "data": None}, "Planner .*Unknown field"),
        (plan() | {"errors": [{"message": "Timed out"}]}, "Timed out"),
        ({"plan": {"edges": [], "routingErrors": [{"code": "LOCATION_NOT_FOUND"}]}}, "LOCATION"),
        ({"error": "unknown stop"}, "unknown stop"),
        ({"error_code": 442, "error": "No path"}, r"Valhalla .*\(442\): No path"),
        ({"trip": {"status": 207, "status_message": "Cannot find"}}, "Cannot find"),
        ({"code": "NoSegment", "message": "Too far"}, r"OSRM .*\(NoSegment\): Too far"),
        ({}, "no answer of"),
        ([1], "no answer of"),
        ({"data": {"stops": {"edges": [{"node": {"name": "A"}}]}}}, "no answer of"),
        ({"routes": [{"legs": [{"duration": {"value": 60}}]}], "status": "OK"}, "no answer of"),
        (plan({"duration": "long"}), "'duration' must be a number"),
        (plan({"startTime": "noon"}), "'startTime' must be a time"),
        (valhalla_trip(1, 1, units="leagues"), "'units'"),
        ('{"plan": {}}', "parsed"),
    ],
)
def test_errors_say_their_cause(answer, message):
    with pytest.raises(RouterAnswerError, match=message):
        read_routes(answer)


def test_only_read_routes_opens_a_path(tmp_path):
    file = tmp_path / "answer.json"
    file.write_text(json.dumps(plan(LEGS)), encoding="utf-16")
    assert read_routes(file).equals(read_routes(str(file)))
    assert_totals(file, [40, 5, 6, 1, 20])
    with pytest.raises(RouterAnswerError, match="no answer of"):
        parse_routes(str(file))
    file.write_text("<html>502</html>")
    with pytest.raises(RouterAnswerError, match="not JSON"):
        read_routes(file)


def places(value):
    """Yield each container within `value`, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


LINE = path((0, 0), (1, 1))
PRICED = {"id": "a", "product": {"price": {"amount": 2, "currency": {"code": "EUR"}}}}
MAPPED = {"legGeometry": {"points": encode(LINE)}, "from": {"lat": 60, "lon": 25}}
WHOLE_ANSWERS = [
    plan(LEGS[:2], [leg("BUS", 0, 5, fareProducts=[PRICED], **MAPPED)]),
    {
        "direct": [],
        "itineraries": [
            {
                "legs": [motis_leg("BUS", 0, 5, **MAPPED)],
                "fareTransfers": [{"effectiveFareLegProducts": [[[{"amount": 2}]]]}],
            }
        ],
    },
    valhalla_trip(60, 1, [{"type": 1, "travel_mode": "transit", "time": 60}], points=LINE),
    osrm({"coordinates": [[25, 60], [26, 60]]}, encode(LINE)) | {"waypoints": [{"location": []}]},
]


@pytest.mark.parametrize("value", [None, -1, 1e300, GAP, True, "~~~~~~~~~~~~??", [], [[]], {}])
def test_a_wrong_field_raises_no_other_error(value):
    for answer in copy.deepcopy(WHOLE_ANSWERS):
        for parent, key in list(places(answer)):
            before, parent[key] = parent[key], value
            with suppress(RouterAnswerError):
                columns = route_columns(parse_routes(answer))
                assert not any(each < 0 for name in [*TOTALS, "cost"] for each in columns[name])
            parent[key] = before


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("otp_rest_basic", 3, [595, 235, 2, 0, 1466.4, 2.5]),
        ("otp_rest_seattle", 6, [2347, 557, 0, 0, 10_158, GAP]),
        ("otp_plan", 3, [1340, 500, 0, 0, 10_758.7, 2.5]),
        ("otp_plan_connection_aliased", 10, [3612, 596, 334, 1, 17_893, GAP]),
        ("otp_plan_connection_synthetic", 1, [3600, 20, 940, 1, GAP, GAP]),
        ("motis_aachen", 48, [300, 0, 0, 0, 2977, GAP]),
        ("valhalla_auto", 3, [291.2, 0, 0, 0, 2114, GAP]),
        ("valhalla_bicycle", 3, [329.265, 0, 0, 0, 1437, GAP]),
        ("valhalla_pedestrian", 3, [1063.236, 1063.236, 0, 0, 1470, GAP]),
        ("osrm_bicycle", 3, [1056.6, 0, 0, 0, 4209.2, GAP]),
        ("osrm_mapbox", 3, [596.9, 0, 0, 0, 2960.2, GAP]),
    ],
)
def test_real_answers_give_their_totals(reference_data, name, count, first):
    table = read_routes(reference_data / "routers" / f"{name}.json")
    assert len(table) == count
    in_routers_units = table[[*TOTALS, "cost"]] * [60, 60, 60, 1, 1000, 1]
    np.testing.assert_allclose(in_routers_units.iloc[0], first, rtol=5e-4)
