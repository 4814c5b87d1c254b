"""MOTIS 2: the answer to `/api/v*/plan`. Its `itineraries` come first, and then `direct`."""

from typing import Any

from prefelicit.routes.fares import FREE, Fare, add_fares, is_for_adults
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
from prefelicit.routes.geometry import Polyline, polyline, polyline_near
from prefelicit.routes.itineraries import read_leg
from prefelicit.routes.legs import WALK, Leg, Route, is_free, measure_legs

_LISTS = ("itineraries", "direct")
_FIRST_PRECISION = 7  # of /api/v1, which did not state it
_PRODUCTS = "effectiveFareLegProducts"


def recognises(answer: Json) -> bool:
    match answer:
        case {"direct": list()} | {"itineraries": [{"legs": [{"scheduledStartTime": _}, *_]}, *_]}:
            return True
    return isinstance(answer.get("error"), str)


def read(answer: Json) -> list[Route]:
    if error := text(answer, "error"):
        raise reported("The router", error)  # MOTIS's form of error, but also many a proxy's
    routes = [_route(each, name) for name in _LISTS for each in children(answer, name)]
    # A walk within a station has neither a distance nor a line, and is short enough to be straight.
    measure_legs(leg for route in routes for leg in route.legs if leg.mode == WALK)
    return routes


def _route(itinerary: Json, source: str) -> Route:
    listed = children(itinerary, "legs")
    legs = [read_leg(leg, _shape(leg)) for leg in listed]
    return Route(
        legs,
        source,
        seconds=amount(itinerary, "duration"),
        transfers=amount(itinerary, "transfers"),
        fare=_fare(children(itinerary, "fareTransfers"), listed, legs),
        start=moment(itinerary, "startTime"),
        end=moment(itinerary, "endTime"),
    )


def _shape(leg: Json) -> Polyline | None:
    geometry = child(leg, "legGeometry")
    points, digits = text(geometry, "points"), amount(geometry, "precision")
    if digits:
        return polyline(points, min(int(digits), 9))
    return polyline_near(points, number(child(leg, "from"), "lat"), _FIRST_PRECISION)


def _fare(transfers: list[Json], listed: list[Json], legs: list[Leg]) -> Fare | None:
    if is_free(legs):
        return FREE
    if not transfers or any(leg.is_hired for leg in legs):
        return None
    priced = {
        field(fields, "fareTransferIndex") is not None
        for fields, leg in zip(listed, legs, strict=True)
        if leg.is_transit and not leg.stays_on
    }
    if len(priced) > 1:  # some rides belong to no fare
        return None
    fare = add_fares(part for transfer in transfers for part in _purchases(transfer))
    return fare if fare and fare.price >= 0 else None


def _purchases(transfer: Json) -> list[Fare | None]:
    """Return what to buy for a run of rides, by GTFS's `fare_transfer_type`."""
    rule, rides = text(transfer, "rule"), items(transfer, _PRODUCTS)
    if not rides:
        return [None]
    bought = rides[: {"AB": 0, "A_AB": 1}.get(rule or "")]
    fares = [_cheapest(products) for products in bought]
    if products := items(transfer, "transferProducts") or child(transfer, "transferProduct"):
        # AB prices the run as a whole; otherwise each change has its price.
        fares += [_cheapest(products)] * (1 if rule == "AB" else len(rides) - 1)
    return fares or [None]


def _cheapest(products: Any) -> Fare | None:
    """Return the least full fare. Newer versions group each product's variants in a list."""
    groups = products if isinstance(products, list) else [products]
    flat = [each for group in groups for each in (group if isinstance(group, list) else [group])]
    fares = []
    for product in objects(flat, _PRODUCTS):
        category, price = child(product, "riderCategory"), number(product, "amount")
        names = text(product, "name"), text(category, "riderCategoryName")
        if price is not None and is_for_adults(*names, bool(category.get("isDefaultFareCategory"))):
            fares.append(Fare(price, text(product, "currency")))
    same_currency = [fare for fare in fares if fare.currency == fares[0].currency]
    return min(same_currency, default=None)
