"""The headers by which a column is recognised where no argument names it.

Headers are compared as `header_key` spells them, so letter case and spacing do not matter.
"""

import re
from functools import lru_cache
from itertools import chain

_PEOPLE = ("judge", "user", "respondent", "rater", "annotator", "worker", "observer", "participant")
_JUDGES = tuple(person + ending for ending in ("", " id", "id") for person in _PEOPLE)

USUAL_HEADERS = {
    "user": ("user", "user id", "userid", "id", "person", "respondent"),
    "option": ("option", "name", "item", "title", "label", "id"),
    "outcome": ("outcome", "winner", "result"),
    "match result": ("ftr", "res"),
    "ties": ("ties", "draws", "tie", "draw"),
    "judge": _JUDGES,
    "expert": ("expert", "reviewer", "reviewer id", "juror", *_JUDGES),
    "project": ("project", "item", "paper", "paper id", "entry", "submission", "proposal"),
    "score": ("score", "rating", "grade", "mark"),
    "weight": ("count", "weight"),
    "sample weight": ("weights", "weight", "sample weight", "survey weight", "wt", "wgt"),
    "position": ("position", "pos", "slot", "display order"),
    "standing": ("rank", "place", "score"),
    "precedence": ("rank", "ranking", "place", "order", "position"),
}
"""The headers that suggest a role, likeliest first. Any other role goes by its own name."""

ITEM_PAIRS = (
    ("a", "b"),
    ("left", "right"),
    ("model a", "model b"),
    ("item a", "item b"),
    ("option a", "option b"),
)
"""The headers of two columns that name the items of a comparison."""

SIDE_PAIRS = (
    ("hometeam", "awayteam"),
    ("home team", "away team"),
    ("home", "away"),
    ("white", "black"),
    *(
        (f"{side}{first}", f"{side}{second}")
        for side in ("player", "team", "item")
        for first, second in (("1", "2"), (" 1", " 2"), (" a", " b"))
    ),
)
"""Likewise, where a table has none of `ITEM_PAIRS`."""

WIN_PAIRS = (("win1", "win2"), ("wins1", "wins2"), ("wins a", "wins b"))
"""The headers of two columns that count each item's wins."""

GAP_WORDS = ("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n")
"""What programs write for a missing value, in lower case."""

NO_SCORE_MARKS = ("-", "--", "\u2013", "\u2014", ".", "?", "*")
"""What people write in place of a score or a result that does not exist."""

NO_RESULT_WORDS = (
    *("postponed", "cancelled", "canceled", "abandoned", "void", "unplayed", "not played"),
    *("no result", "p-p", "tbd"),
)
"""What stands in place of the result of a match that was not played out."""

SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average", "avg", "median")
"""The labels of a row or column that sums up the others."""

OPT_OUTS = ("none", "neither", "no choice", "opt out", "opt-out", "optout", "outside")
"""The names of an option that is to take none of the others, and so needs no features."""

_COUNTED = (
    "user|query|option|row|obs|observation|case|person|resp|respondent|subject|participant|"
    "customer|session|task|question|record|choice set"
)
_ID = re.compile(
    rf"|unnamed \d+|index|idx|rownames|({_COUNTED})( ?(no|nr|num|number|name))?|name|label|"
    rf"(.* )?(id|uuid|guid)|id .*|({_COUNTED}|choice|ch|trip|route|alt|item|set|hh|p|u|q)id"
)
_LABEL = re.compile(
    "(.* )?(code|name|version)|item|model|expert|judge|project|author|left|right|winner|loser"
)
_ALTERNATIVE = re.compile(
    "(alt|altern|alternative|mode|brand|concept)( ?(id|no|nr|num|number|code))?"
)
_UNNAMED = re.compile(f"({_COUNTED}|route|trip|itinerary|choice) id")
_AVAILABILITY = re.compile("(is ?|alt )?(av|avl|avail|available|availability|offered)( sp| rp)?")


def is_id_header(header: str) -> bool:
    """Whether a header names an id, which is no feature.

    >>> [is_id_header(header) for header in ("choiceid", "tripID", "Unnamed: 0", "paid")]
    [True, True, True, False]
    """
    words = header_words(header)
    return bool(_ID.fullmatch(words)) and (bool(words) or header in ("", "#"))


def is_label_header(header: str) -> bool:
    """Whether a header names an id or another label, so that its 3.10 is not the number 3.1.

    >>> [is_label_header(header) for header in ("Respondent", "zip_code", "cost")]
    [True, True, False]
    """
    return is_id_header(header) or bool(_LABEL.fullmatch(header_words(header)))


def is_usual_header(header: str) -> bool:
    """Whether a text is among the headers that suggest a role.

    >>> [is_usual_header(header) for header in ("Winner", "chosen", "Ash Vale")]
    [True, True, False]
    """
    names = chain(("chosen", "choice"), *USUAL_HEADERS.values(), *ITEM_PAIRS, *SIDE_PAIRS)
    return bool(words := header_words(header)) and (words in names or is_label_header(header))


def is_alternative_header(header: str) -> bool:
    """Whether a header may name the kind of each option, and not just its place in a list.

    >>> [is_alternative_header(header) for header in ("alt", "carrier_id", "option_id", "id")]
    [True, True, False, False]
    """
    words = header_words(header)
    is_named_id = words.endswith(" id") and not _UNNAMED.fullmatch(words)
    return is_named_id or bool(_ALTERNATIVE.fullmatch(words))


@lru_cache(maxsize=1_024)  # `rank` asks about every header of every slate
def is_availability_header(header: str) -> bool:
    """Whether a header names the column that says which options were offered.

    >>> [is_availability_header(header) for header in ("AV", "isAvailable", "seats_available")]
    [True, True, False]
    """
    return bool(_AVAILABILITY.fullmatch(header_words(header)))


def header_words(header: str) -> str:
    """Split a header at punctuation and camel case: "tripID" is "trip id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", header).casefold()))
