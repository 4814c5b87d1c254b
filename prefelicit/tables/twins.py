"""Finding the columns that are one feature of the two options, however a file marks the sides."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from prefelicit.tables.errors import (
    InputError,
    Setting,
)
from prefelicit.tables.headers import header_key

_MARKS = [("a", "b", "c"), ("1", "2", "3"), ("left", "right", None), ("0", "1", "2")]
_GAP = r"[\s_.\-]"


@dataclass(frozen=True)
class Sides:
    """How headers mark option a and option b: `tt1` and `tt2`, or `left_time` and `right_time`."""

    a: str
    b: str
    third: str | None = None
    leading: bool = False
    exact: bool = False

    def stem(self, header: str, mark: str) -> str | None:
        """Return `header` without `mark`, or None where it does not bear that mark.

        >>> [Sides("a", "b").stem(header, "a") for header in ("price_A", "priceA", "area")]
        ['price', 'price', None]
        """
        either_case = f"(?i:{re.escape(mark)})"
        if self.exact:
            pattern = f"(.+?){_GAP}*{either_case}"
        elif self.leading:
            before = "(?i:alt|option|opt)?"
            pattern = f"{before}{_GAP}?{either_case}{_GAP}+(.+)"
        else:
            joined = rf"(?<=\D){mark}" if mark.isdigit() else f"(?<=[a-z0-9]){mark.title()}"
            pattern = rf"(.+?)(?:{_GAP}+{either_case}|{_GAP}*\({either_case}\)|{joined})"
        match = re.fullmatch(pattern, header)
        return match[1] if match else None

    def marked(self, headers: Iterable[str], mark: str) -> dict[str, str]:
        """Return the headers that bear `mark`, by the key of their stem."""
        found: dict[str, str] = {}
        for header in headers:
            stem = self.stem(header, mark)
            if stem and found.setdefault(header_key(stem), header) != header:
                other = found[header_key(stem)]
                raise ValueError(f"{other!r} and {header!r} name the same feature. Rename one.")
        return found

    def twins(self, headers: Sequence[str]) -> dict[str, tuple[str, str]]:
        """Return the headers of each feature's two sides, by the feature's name."""
        first, second = self.marked(headers, self.a), self.marked(headers, self.b)
        return {
            str(self.stem(header, self.a)): (header, second[key])
            for key, header in first.items()
            if key in second
        }


def find_sides(headers: Sequence[str], suffixes: tuple[str, str] | None) -> Sides:
    """Return the way in which `headers` mark the sides: by `suffixes`, or else in a usual way."""
    if suffixes and (suffixes[0].casefold() == suffixes[1].casefold() or not all(suffixes)):
        raise InputError(
            Setting("suffixes"), f" takes two different endings, not {list(suffixes)}."
        )
    found = [(sides, twins) for sides in _ways(suffixes) if (twins := sides.twins(headers))]
    if not found:
        raise InputError(
            "No two columns are one feature of the two options, as time_a and time_b would be. "
            "Name their endings with ",
            Setting("suffixes"),
            ", or each option's code and name with ",
            Setting("alternatives", "1=TRAIN,2=CAR"),
            f". The columns are: {', '.join(headers)}.",
        )
    sides, twins = found[0]
    for _, others in found[1:]:
        if len(others) > len(twins):
            first, second = (" and ".join(next(iter(each.values()))) for each in (twins, others))
            raise InputError(
                f"The two options could be {first}, or {second}. Say which with ",
                Setting("suffixes"),
                ".",
            )
    thirds = sides.marked(headers, sides.third) if sides.third else {}
    if all(header_key(name) in thirds for name in twins):
        raise InputError(
            f"{next(iter(thirds.values()))!r} belongs to a third option, but the outcomes do "
            "not name the options as the headers do. Give each option's code and name with ",
            Setting("alternatives"),
            ".",
        )
    return sides


def has_twins(headers: Sequence[str]) -> bool:
    return any(sides.twins(headers) for sides in _ways(None))


def has_lettered_twins(headers: Sequence[str]) -> bool:
    """Whether headers mark two options as a and b, or left and right, and none a third as c."""
    for sides in _ways(None):
        thirds = sides.marked(headers, sides.third) if sides.third == "c" else {}
        twins = {*map(header_key, sides.twins(headers))} if sides.a.isalpha() else set()
        if twins and not twins & thirds.keys():
            return True
    return False


def spellings(names: Iterable[str], suffixes: Sequence[str] | None) -> list[str]:
    """Return the headers that features called `names` may have, before the file is read."""
    marks = suffixes or [mark for a, b, _ in _MARKS for mark in (a, b)]
    forms = ["{0}", "{0}{1}", "{0} {1}", "{0}.{1}", "{0}-{1}", "{0} ({1})", "{0}({1})"]
    forms.extend(
        f"{word}{{1}}{gap}{{0}}"
        for word in ("", "alt", "alt ", "opt", "opt ", "option", "option ")
        for gap in " .-"
    )
    return [form.format(name, mark) for name in names for mark in marks for form in forms]


def _ways(suffixes: tuple[str, str] | None) -> list[Sides]:
    if suffixes:
        return [Sides(*suffixes, exact=True)]
    return [Sides(*marks, leading=leading) for leading in (False, True) for marks in _MARKS]
