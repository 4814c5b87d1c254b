"""What one adult pays for a journey, given the tickets that are valid on each ride."""

import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple

_ADULT = re.compile(
    r"adult|regular|standard|full|general|normal|default|erwachsen|aikui|vuxen|voksen|volwassen",
    re.IGNORECASE,
)
_CONCESSION = re.compile(
    r"senior|youth|young|child|student|special|reduced|concession|disab|honored|income|veteran",
    re.IGNORECASE,
)
_MOST_PURCHASES = 1_000


class Fare(NamedTuple):
    price: float
    currency: str | None


FREE = Fare(0.0, None)


def is_for_adults(product: str | None, category: str | None, is_default: bool) -> bool:
    """Whether a ticket is at the full fare. With no rider category, its own name must tell."""
    if is_default:
        return True
    if _CONCESSION.search(category or product or ""):
        return False
    return category is None or bool(_ADULT.search(category))


def cheapest_cover(rides: list[dict[Hashable, Fare]]) -> Fare | None:
    """Return the price of the cheapest tickets, in one currency, that cover every ride.

    Each ride maps its valid tickets to their fares. A ticket of several rides is bought once.

    >>> single, day = Fare(3, "EUR"), Fare(5, "EUR")
    >>> cheapest_cover([{"first": single, "pass": day}, {"second": single, "pass": day}])
    Fare(price=5.0, currency='EUR')
    """
    for currency in dict.fromkeys(fare.currency for ride in rides for fare in ride.values()):
        covered: dict[Hashable, int] = {}  # a bit for each ride
        for place, ride in enumerate(rides):
            for ticket in ride:
                covered[ticket] = covered.get(ticket, 0) | 1 << place
        totals = {0: 0.0}  # the least price of each set of rides
        for place, ride in enumerate(rides):
            offers = [
                (covered[ticket], fare.price)
                for ticket, fare in ride.items()
                if fare.currency == currency or not fare.price
            ]
            before, totals = totals, {}
            for done, paid in before.items():
                for more, price in [(0, 0.0)] if done >> place & 1 else offers:
                    totals[done | more] = min(paid + price, totals.get(done | more, float("inf")))
            if len(totals) > _MOST_PURCHASES:
                return None
        if totals:
            return Fare(min(totals.values()), currency)
    return None


def add_fares(fares: Iterable[Fare | None]) -> Fare | None:
    """Return the sum, or None if a part is unknown or the parts are in several currencies."""
    parts = list(fares)
    known = [fare for fare in parts if fare is not None]
    currencies = {fare.currency for fare in known if fare.price} or {None}
    if not parts or len(known) < len(parts) or len(currencies) > 1:
        return None
    return Fare(sum(fare.price for fare in known), currencies.pop() or known[0].currency)
