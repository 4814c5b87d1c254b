import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prefelicit.routes import diversify, parse_routes, read_routes, route_overlaps
from prefelicit.routes.geometry import Traces, polyline
from tests.routes.answers import encode, leg, osrm, path, plan, ride, valhalla_trip

STRAIGHT = path((0, 0), (4, 0))
DETOUR = path((0, 0), (1, 0), (2, 0), (2, 2), (4, 2), (4, 0))  # 8 km, the first 2 shared


def overlaps(answer):
    return route_overlaps(parse_routes(answer))


def test_the_published_polyline_decodes():
    points = Traces.of([polyline("_p~iF~ps|U_ulLnnqC_mqNvxq`@", 5)]).points
    np.testing.assert_allclose(points.T, [[38.5, -120.2], [40.7, -120.95], [43.252, -126.453]])


POINTS = st.lists(st.tuples(st.floats(-90, 90), st.floats(-180, 180)), min_size=1, max_size=5)


@given(st.lists(st.tuples(POINTS, st.integers(5, 7)), min_size=1, max_size=4))
def test_polylines_decode_together(lines):
    traces = Traces.of([polyline(encode(points, digits), digits) for points, digits in lines])
    for (points, _), first, last in zip(lines, traces.firsts, traces.lasts, strict=True):
        np.testing.assert_allclose(traces.points[:, first : last + 1].T, points, atol=1e-5)


@pytest.mark.parametrize(
    "answer",
    [
        osrm(encode(STRAIGHT), encode(DETOUR)),
        osrm(encode(STRAIGHT, 6), encode(DETOUR, 6)),
        osrm(*({"coordinates": [[x, y] for y, x in line]} for line in (STRAIGHT, DETOUR))),
        valhalla_trip(1, 4, points=STRAIGHT) | {"alternates": [valhalla_trip(1, 8, points=DETOUR)]},
        plan([ride("7", STRAIGHT)], [ride("7", DETOUR)]),
    ],
)
def test_overlap_is_the_share_of_a_routes_length(answer):
    np.testing.assert_allclose(overlaps(answer), [[1, 0.5], [0.25, 1]], atol=0.03)
    np.testing.assert_allclose(read_routes(answer)["overlap"], [0.5, 0.25], atol=0.03)


def test_another_line_on_the_same_street_is_another_route():
    answer = plan([ride("7", STRAIGHT)], [ride("8", STRAIGHT)], [ride("7", STRAIGHT, minutes=12)])
    assert read_routes(answer)["overlap"].tolist() == [1, 0, 1]


def test_without_coordinates_whole_legs_are_compared():
    def bus(line, minutes):
        return leg("BUS", 0, minutes, route=line)

    answer = plan([bus("7", 30), bus("8", 10)], [bus("7", 30), bus("9", 30)], [bus(None, 5)])
    np.testing.assert_array_equal(read_routes(answer)["overlap"], [0.75, 0.5, np.nan])
    assert read_routes(osrm(None, "no line"))["overlap"].isna().all()


def test_near_duplicates_follow_the_best_of_each_kind():
    kinds = np.array(list("aaabbc"))
    same = kinds[:, None] == kinds
    assert diversify([5, 6, 4, 3, 2, 1], same).tolist() == [4, 1, 6, 2, 5, 3]
    assert diversify([5, 6, 4, 3, 2, 1], same, max_overlap=1).tolist() == [2, 1, 3, 4, 5, 6]


def test_a_route_that_was_passed_over_holds_no_other_back():
    chain = [[1, 0.9, 0, 0], [0.9, 1, 0.9, 0], [0, 0.9, 1, 0], [np.nan] * 4]
    assert diversify([4, 3, 2, 1], chain).tolist() == [1, 4, 2, 3]


@pytest.mark.parametrize(("shares", "limit"), [([[1]], 80), ([[1]], np.nan), ([1], 0.8)])
def test_bad_arguments_are_refused(shares, limit):
    with pytest.raises(ValueError, match="overlap"):
        diversify([1], shares, limit)
