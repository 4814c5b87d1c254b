"""The headers that plainly name something of which people want less."""

import re

from prefelicit.tables.vocabulary import header_words


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b({words})\d*\b")


_OF_WHAT = "travel|trip|journey|total|ride|drive|wait|walk|access|egress|ticket|fuel|park|op|inv"
_PRICE = _any_of(
    rf"({_OF_WHAT})?(price|cost|fare)s?|fees?|tolls?|tariff|rent|tc|co|"
    "(fahr)?(preis|kosten)|prix|co[uû]t|tarif[af]?|precio|coste|prezzo|costo|prijs|pre[cç]o"
)
_DURATION = _any_of(
    rf"({_OF_WHAT})?time|duration|minutes|mins|(?<= )min|hours|hrs|seconds|secs|tt|[io]vtt?|"
    "wait(ing)?|walk(ing)?|ride|delay|headway|dur|latency|(delivery|shipping) days|"
    "(reise|fahr|warte)(zeit|dauer)|dauer|dur[eé]e|duraci[oó]n|durata|reistijd"
)
_CHANGES = _any_of("(n|num)?((inter)?changes?|transfers?)|stops|connections|legs|umstiege")
_KINDS = {"price": _PRICE, "changes": _CHANGES, "duration": _DURATION}
_CLOCK = _any_of(
    "depart(ure|s)?(time)?|dep(time)?|arriv(al|es?)(time)?|arr(time)?|start|end|clock|of day|"
    "timestamp|date|^hour$"
)
# With one of these words a header names something good, or with a best size, or no amount at all.
_NOT_PLAIN = _any_of(
    "sav(ed|ings?)|discount|free|off|drop|cut|reduction|refund|bonus|reward|remaining|left|battery|"
    "life|warranty|leisure|on time|layover|stopover|(connection|transfer) (time|min(ute)?s?)|"
    "buffer|slack|score|rating|quality|reliability|share|sd|std|var|type|class|zone|code|"
    "included|allow(ed|ance)|waived|cashback|sav(er|e)|refundable"
)
# A flag with one of these words marks the options that have less of the burden.
_LESS = _any_of("no|non|zero|without|low(est)?|cheap(est)?|best|min|few(est)?|reduced|half")


def is_burden(header: str, is_flag: bool = False) -> bool:
    """Whether a header plainly names a price, a duration or a number of changes.

    A column of only 0 and 1, `is_flag`, is no duration: "walk" may mark the walking option.

    >>> [is_burden(header) for header in ("opCost", "wait_min", "Transfers", "time_saved", "seats")]
    [True, True, True, False, False]
    >>> [is_burden(header, is_flag=True) for header in ("toll", "no_toll", "lowest_fare", "walk")]
    [True, False, False, False]
    """
    kind = burden_kind(header)
    if is_flag and (kind == "duration" or _LESS.search(header_words(header))):
        return False
    return kind is not None


def burden_kind(header: str) -> str | None:
    """Return "price", "changes" or "duration" for a header that plainly names one."""
    words = header_words(header)
    if _NOT_PLAIN.search(words) or is_clock_time(header):
        return None
    return next((kind for kind, names in _KINDS.items() if names.search(words)), None)


def is_clock_time(header: str) -> bool:
    """Whether a header names a moment, of which neither more nor less is better.

    >>> [is_clock_time(header) for header in ("departure_time", "min_of_day", "arrival_delay")]
    [True, True, False]
    """
    words = header_words(header)
    return bool(_CLOCK.search(words)) and not re.search("delay|wait|walk|cost|fee", words)
