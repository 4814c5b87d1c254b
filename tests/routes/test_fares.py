from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prefelicit.routes import read_routes
from prefelicit.routes.fares import Fare, cheapest_cover
from tests.routes.answers import leg, motis_leg, plan

GAP = np.nan


def use(ticket, price, currency="EUR", **product):
    money = {"amount": price, "currency": {"code": currency}}
    return {"id": ticket, "product": {"price": money, **product}}


def rides(*products):
    return [leg("WALK", 0, 1), *(leg("BUS", 1, 2, fareProducts=each) for each in products)]


def cents(count, code="USD", digits=2):
    return {"cents": count, "currency": {"currencyCode": code, "defaultFractionDigits": digits}}


def leg_products(*groups):
    listed = [
        {"legIndices": legs, "products": [{"name": "regular", "amount": cents(count)}]}
        for legs, count in groups
    ]
    return {"legs": rides(None, None), "fare": {"fare": {}, "legProducts": listed}}


OTP = {
    "one ticket for two rides": (rides([use("a", 3)], [use("a", 3)]), 3),
    "two tickets": (rides([use("a", 3)], [use("b", 3)]), 6),
    "a cheaper pass": (rides([use("a", 3), use("p", 5)], [use("b", 3), use("p", 5)]), 5),
    "a ride with no price": (rides([use("a", 3)], []), GAP),
    "two currencies": (rides([use("a", 3)], [use("b", 3, "CHF")]), GAP),
    "either currency": (rides([use("a", 3), use("c", 4, "CHF")], [use("b", 3, "CHF")]), 7),
    "no ids, one ride": (rides([use(None, 3), use(None, 2)]), 2),
    "no ids, two rides": (rides([use(None, 3)], [use(None, 3)]), GAP),
    "a free service": (rides([use("a", 0)]), 0),
    "a free transfer": (rides([use("a", 3), use("t", 0)], [use("b", 3), use("t", 0)]), 3),
    "a supplement": (rides([use("a", 3), use("s", 1, __typename="DependentFareProduct")]), 3),
    "a concession's name": (rides([use("a", 3), use("y", 1, name="Youth single")]), 3),
    "a variant": (rides([use("a", 3, name="regular"), use("e", 2, name="electronicRegular")]), 3),
    "rider categories": (
        rides(
            [
                use("k", 1, riderCategory={"name": "Lapsi"}),
                use("a", 3, riderCategory={"name": "Adult"}),
            ],
            [use("b", 2, riderCategory={"name": "Plein tarif", "isDefault": True})],
        ),
        5,
    ),
    "staying on": ([*rides([use("a", 3)]), leg("BUS", 2, 3, interlineWithPreviousLeg=True)], 3),
    "walking": (rides(), 0),
    "driving": ([leg("CAR", 0, 9)], GAP),
    "a hired bicycle": ([*rides([use("a", 3)]), leg("BICYCLE", 2, 9, rentedBike=True)], GAP),
    "cents": (
        {"legs": rides([]), "fare": {"fare": {"youth": cents(0), "regular": cents(275)}}},
        2.75,
    ),
    "yen": ({"legs": rides([]), "fare": {"fare": {"regular": cents(210, "JPY", 0)}}}, 210),
    "a list of fares": (
        {"duration": 9, "fares": [{"type": "regular", "cents": 210, "currency": "JPY"}]},
        210,
    ),
    "unknown cents": ({"duration": 9, "fares": [{"type": "regular", "cents": -1}]}, GAP),
    "products by leg": (leg_products(([1], 200), ([2], 150)), 3.5),
    "a product of two legs": (leg_products(([1, 2], 200)), 2),
    "no total and free products": (leg_products(([1], 0), ([2], 0)), GAP),
}


@pytest.mark.parametrize(("itinerary", "cost"), OTP.values(), ids=OTP)
def test_opentripplanner(itinerary, cost):
    np.testing.assert_array_equal(read_routes(plan(itinerary))["cost"], [cost])


def test_routes_are_priced_in_one_currency():
    answer = plan(rides([use("a", 30, "SEK")]), rides([use("a", 3)]), rides([use("a", 4)]), rides())
    table = read_routes(answer)
    np.testing.assert_array_equal(table["cost"], [GAP, 3, 4, 0])
    assert table["currency"].dropna().tolist() == ["EUR", "EUR"]


def ticket(price, category=None):
    rider = category and {"riderCategoryName": category, "isDefaultFareCategory": False}
    return {"name": "Single", "amount": price, "currency": "EUR", "riderCategory": rider}


TICKETS = [[[ticket(3), ticket(1, "Kind")], [ticket(9)]], [ticket(2)]]


@pytest.mark.parametrize(
    ("transfer", "index", "cost"),
    [
        ({}, 0, 5),
        ({}, None, GAP),
        ({"rule": "A_AB"}, 0, 3),
        ({"rule": "A_AB", "transferProduct": ticket(0.5)}, 0, 3.5),
        ({"rule": "A_AB_B", "transferProducts": [ticket(-1)]}, 0, 4),
        ({"rule": "AB", "transferProducts": [ticket(4.5)]}, 0, 4.5),
        ({"effectiveFareLegProducts": [TICKETS[0], []]}, 0, GAP),
    ],
)
def test_motis(transfer, index, cost):
    legs = [motis_leg("BUS", 0, 5, fareTransferIndex=each) for each in (0, index)]
    itinerary = {"legs": legs, "fareTransfers": [{"effectiveFareLegProducts": TICKETS} | transfer]}
    np.testing.assert_array_equal(read_routes({"itineraries": [itinerary]})["cost"], [cost])


@given(
    st.lists(st.sets(st.integers(0, 4), min_size=1), min_size=1, max_size=5),
    st.lists(st.integers(0, 9), min_size=5, max_size=5),
)
def test_no_set_of_tickets_is_cheaper_than_the_cover(valid, prices):
    purchases = (set(each) for count in range(6) for each in combinations(range(5), count))
    least = min(
        sum(prices[each] for each in bought)
        for bought in purchases
        if all(bought & ride for ride in valid)
    )
    offers = [{each: Fare(prices[each], "EUR") for each in ride} for ride in valid]
    assert cheapest_cover(offers) == Fare(least, "EUR")


@pytest.mark.parametrize(("fare", "cost"), [("1.77", 1.77), (2, 2), ("info unavailable", GAP)])
def test_a_bare_price(fare, cost):
    routes = read_routes(plan({"legs": [leg("BUS", 0, 9)], "fare": fare}))
    np.testing.assert_equal(routes["cost"].tolist(), [cost])


def test_walking_is_free_only_beside_a_priced_ride():
    walk, unpriced, priced = rides(), rides([]), rides([use("a", 3)])
    np.testing.assert_equal(read_routes(plan(walk, unpriced))["cost"].tolist(), [GAP, GAP])
    np.testing.assert_equal(read_routes(plan(walk, unpriced, priced))["cost"].tolist(), [0, GAP, 3])
