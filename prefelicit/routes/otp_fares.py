"""OpenTripPlanner's fares: a total in cents for each kind of rider, or products on each leg."""

import re
from collections.abc import Hashable

from prefelicit.routes.fares import FREE, Fare, cheapest_cover, is_for_adults
from prefelicit.routes.fields import Json, amount, child, children, field, items, text
from prefelicit.routes.legs import Leg, is_free

_REGULAR = "regular"
# ISO 4217: the currencies whose minor unit is not a hundredth.
_DIGITS = dict.fromkeys(("CLP", "ISK", "JPY", "KRW", "PYG", "UGX", "VND", "XAF", "XOF"), 0)
_DIGITS |= dict.fromkeys(("BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"), 3)

Products = dict[Hashable, Json]
"""One ride's products, by the purchase that they belong to."""


def read_fare(itinerary: Json, listed: list[Json], legs: list[Leg]) -> Fare | None:
    """Return the full fare of an itinerary, whose legs are given as `listed` and as read."""
    if is_free(legs):
        return FREE
    if (stated := _stated_total(itinerary)) is not None:
        return stated
    if any(leg.is_hired for leg in legs):
        return None
    rides = [
        place
        for place, leg in enumerate(legs)
        if leg.is_transit or field(listed[place], "fareProducts")
    ]
    if groups := children(_rest_fares(itinerary), "legProducts"):
        fare = _price([_rest_products(groups, place) for place in rides], rides, legs)
        # With no total, a 0 is the cheapest of the feed's fares, such as a free youth fare.
        return fare if fare and fare.price else None
    uses = [children(listed[place], "fareProducts") for place in rides]
    # Only the id of a use tells one ticket for two rides from two tickets.
    if len(rides) > 1 and not all(use.get("id") for ride in uses for use in ride):
        return None
    products: list[Products] = [
        {text(use, "id") or place: child(use, "product") for place, use in enumerate(ride)}
        for ride in uses
    ]
    return _price(products, rides, legs)


def _stated_total(itinerary: Json) -> Fare | None:
    for fare in children(itinerary, "fares"):
        if text(fare, "type") in (_REGULAR, None):
            return _money(fare)
    # Some operators put a bare price there, as OneMap does with "1.77".
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", str(itinerary.get("fare"))):
        return Fare(float(itinerary["fare"]), None)
    return _money(child(child(_rest_fares(itinerary), "fare"), _REGULAR))


def _rest_fares(itinerary: Json) -> Json:
    fares = itinerary.get("fare")
    return fares if isinstance(fares, dict) else {}


def _rest_products(groups: list[Json], leg: int) -> Products:
    return {
        (number, place): product
        for number, group in enumerate(groups)
        if leg in items(group, "legIndices")
        for place, product in enumerate(children(group, "products"))
    }


def _price(products: list[Products], rides: list[int], legs: list[Leg]) -> Fare | None:
    tickets = [
        _full_fares(own)
        for own, place in zip(products, rides, strict=True)
        if own or not legs[place].stays_on
    ]
    if tickets and any(fare.price for fare in tickets[0].values()):
        # A journey cannot start with a transfer ticket, which feeds list as free or dependent.
        for ticket, product in products[0].items():
            if ticket in tickets[0] and (not tickets[0][ticket].price or _is_dependent(product)):
                del tickets[0][ticket]
    return cheapest_cover(tickets)


def _full_fares(products: Products) -> dict[Hashable, Fare]:
    names = {ticket: text(product, "name") for ticket, product in products.items()}
    # Fare calculators list the price under a fixed name, beside variants and discounts.
    fixed = {_REGULAR, "rideCost"}.intersection(names.values())
    fares = {}
    for ticket, product in products.items():
        if fixed and names[ticket] not in fixed:
            continue
        category = child(product, "riderCategory") or child(product, "category")
        is_default = bool(field(category, "isDefault"))
        if is_for_adults(names[ticket], text(category, "name", "id"), is_default):
            fare = _money(child(product, "price") or child(product, "amount"))
            if fare is not None:
                fares[ticket] = fare
    return fares


def _is_dependent(product: Json) -> bool:
    return bool(product.get("dependencies")) or product.get("__typename") == "DependentFareProduct"


def _money(money: Json) -> Fare | None:
    if isinstance(currency := money.get("currency"), dict):
        code = text(currency, "code", "currencyCode", "currency")
        digits = amount(currency, "defaultFractionDigits")
    else:
        code, digits = text(money, "currency"), None
    if (cents := amount(money, "cents")) is not None:
        digits = _DIGITS.get(code or "", 2) if digits is None else min(digits, 9)
        return Fare(cents / 10**digits, code)
    price = amount(money, "amount")
    return None if price is None else Fare(price, code)
