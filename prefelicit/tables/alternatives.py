"""Which headers of a wide log belong to which option: `TRAIN_TT`, `time_car`, `ic.gc`, `time3`."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from prefelicit.tables.errors import InputError, Setting
from prefelicit.tables.headers import header_key
from prefelicit.tables.twins import Sides
from prefelicit.tables.vocabulary import OPT_OUTS

MAX_ALTERNATIVES = 200

Attributes = dict[str, dict[str, str]]
"""For each stem, such as "time", its header for each option that has it."""

_NUMBERED = re.compile(r"([^\W\d]*?)[\s_.\-]*(\d+)|(?:(\w+)[\s_.\-]+)?([a-z])", re.IGNORECASE)


def are_numbered(names: Iterable[str]) -> bool:
    """Whether names only count the options, so that the first of one query is not that of another.

    >>> are_numbered(["alt1", "alt2"]), are_numbered("ABC"), are_numbered(["gc", "gr"])
    (True, True, False)
    """
    names = list(names)
    parts = [_NUMBERED.fullmatch(name) for name in names]
    words = {part and header_key(part[1] or part[3] or "") for part in parts}
    return names == ["left", "right"] or (len(words) == 1 and None not in words)


def find_attributes(headers: Sequence[str], names: Sequence[str]) -> Attributes:
    """Group the headers that begin or end with an option's name.

    >>> find_attributes(["time_car", "time_bus", "CAR_AV", "age"], ["car", "bus"])
    {'time': {'car': 'time_car', 'bus': 'time_bus'}, 'AV': {'car': 'CAR_AV'}}
    """
    trailing, leading = (_split(headers, names, leading) for leading in (False, True))
    if not (_n_shared(trailing) or _n_shared(leading)):
        trailing, leading = (
            _split_glued(headers, names, end) | parts
            for end, parts in ((False, trailing), (True, leading))
        )
    lead = _n_shared(leading) - _n_shared(trailing)
    # In alt2.x1, the word says which end names the option.
    lead = lead or any(header.casefold().startswith(("alt", "opt")) for header in leading)
    if not lead and (both := [h for h in headers if h in trailing and h in leading]):
        raise InputError(
            f"The column {both[0]!r} could belong to the option {leading[both[0]][1]!r} or "
            f"{trailing[both[0]][1]!r}. Rename the columns, so that one end names the option.",
            column=both[0],
        )
    parts = trailing | leading if lead > 0 else leading | trailing
    attributes: Attributes = {}
    spelled: dict[str, str] = {}
    for header in filter(parts.__contains__, headers):
        stem, name = parts[header]
        stem = spelled.setdefault(header_key(stem), stem)
        if (first := attributes.setdefault(stem, {}).setdefault(name, header)) != header:
            raise ValueError(f"{first!r} and {header!r} name the same feature. Rename one.")
    return attributes


def guess_alternatives(labels: Sequence[str], headers: Sequence[str]) -> dict[str, str]:
    """Return the option that each outcome stands for, where the headers repeat the outcomes.

    >>> guess_alternatives(["choice2", "choice1"], ["time1", "time2", "time3"])
    {'choice1': '1', 'choice2': '2', '3': '3'}
    """
    labels = list({header_key(label): label for label in reversed(labels)}.values())[::-1]
    labels = labels[:MAX_ALTERNATIVES]
    by_number = any(label.isdigit() for label in labels)
    ways = [_by_counter, _by_name] if by_number else [_by_name, _by_counter]
    codes = ways[0](labels, headers) or ways[1](labels, headers)
    return codes and codes | {label: label for label in labels if header_key(label) in OPT_OUTS}


def refuse_doubtful(
    attributes: Attributes, names: Sequence[str], chosen: Collection[str], others: Sequence[str]
) -> None:
    """Refuse a guessed layout that could be read in another way.

    `chosen` holds the names that somebody chose, and `others` the headers of no option.
    """
    settle = Setting("alternatives")
    shared = {stem: headers for stem, headers in attributes.items() if len(headers) > 1}
    # With the stems as the names, what is left of a header is a further option's name.
    doubts = [
        (name, next(iter(headers.values())))
        for name, headers in find_attributes(others, list(shared)).items()
        if 2 * len(headers) >= sum(len(each) >= len(names) - 1 for each in shared.values())
    ]
    for name in names:
        own = [headers[name] for headers in shared.values() if name in headers]
        if name not in chosen and 0 < len(own) < len(shared):
            doubts.append((name, own[0]))
    for name, header in doubts:
        raise InputError(
            f"The column {header!r} may be context, or belong to an option {name!r} that nobody "
            "chose. List the options with ",
            settle,
            ".",
            column=header,
        )
    lone = [header for header, *more in (each.values() for each in attributes.values()) if not more]
    if lone and are_numbered(names):
        raise InputError(
            f"The column {lone[0]!r} may be context, or a feature that only one option has. "
            "For context, use ",
            Setting("keep", ",".join(lone), in_python="context="),
            "; for a feature, list the options with ",
            settle,
            ".",
            column=lone[0],
        )


def _by_name(labels: Sequence[str], headers: Sequence[str]) -> dict[str, str]:
    attributes = find_attributes(headers, labels).values()
    if all(len(each) == 1 for each in attributes):
        return {}
    return {name: name for each in attributes for name in each}


def _by_counter(labels: Sequence[str], headers: Sequence[str]) -> dict[str, str]:
    """Match outcomes such as 2, "choice2" or "Option B" by their number or letter."""
    parts = {label: part for label in labels if (part := _NUMBERED.fullmatch(label))}
    if not are_numbered(parts):
        return {}
    chosen = {part[2] or part[4]: label for label, part in parts.items()}
    # Any number in a header may be that of an option that nobody chose.
    numbers = {number for header in headers for number in re.findall(r"\d+", header)}
    names = sorted({*chosen, *numbers}) if any(map(str.isdigit, chosen)) else [*chosen]
    attributes = find_attributes(headers, names).values()
    shared = [each for each in attributes if len(each) > 1 and each.keys() & chosen]
    return {chosen.get(name, name): name for each in shared for name in each}


def _split(
    headers: Sequence[str], names: Sequence[str], leading: bool
) -> dict[str, tuple[str, str]]:
    """Return the stem and the option of each header that has an option's name at one end."""
    sides, parts = Sides("", "", leading=leading), {}
    # The longest name wins: time_light_rail is no feature of the option "rail".
    for name in sorted(names, key=len):
        mark = name.replace("_", " ")
        for header in headers:
            if mark.casefold() in (spaced := header.replace("_", " ")).casefold() and (
                stem := sides.stem(spaced, mark)
            ):
                parts[header] = header[-len(stem) :] if leading else header[: len(stem)], name
    return parts


def _split_glued(
    headers: Sequence[str], names: Sequence[str], leading: bool
) -> dict[str, tuple[str, str]]:
    """As `_split`, for `pboat` and `carTime`. Only a stem that several options share counts."""
    parts: dict[str, tuple[str, str]] = {}
    for name in sorted((name for name in names if name.isalpha() and len(name) > 2), key=len):
        pattern = re.compile(f"{name}(.+)" if leading else f"(.+){name}", re.IGNORECASE)
        parts |= {header: (m[1], name) for header in headers if (m := pattern.fullmatch(header))}
    counts = Counter(header_key(stem) for stem, _ in parts.values())
    return {header: part for header, part in parts.items() if counts[header_key(part[0])] > 1}


def _n_shared(parts: dict[str, tuple[str, str]]) -> int:
    """Count the headers whose stem several options have."""
    counts = Counter(header_key(stem) for stem, _ in parts.values())
    return sum(count for count in counts.values() if count > 1)
