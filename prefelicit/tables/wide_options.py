"""New options for a fitted model, where each row holds all of a query's: `time_car`, `time_bus`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pandas as pd

from prefelicit.tables.alternatives import are_numbered, find_attributes
from prefelicit.tables.errors import InputError, Setting, Tell
from prefelicit.tables.headers import header_key, match_headers
from prefelicit.tables.vocabulary import OPT_OUTS
from prefelicit.tables.wide import ALTERNATIVE, reshape
from prefelicit.tables.wording import first_few

_GAP = r"[\s.\-]"


@dataclass(frozen=True)
class WideOptions:
    """The `names` of the options in a table's headers, and the `plain` headers of no option."""

    names: list[str]
    plain: list[str]

    @classmethod
    def find(
        cls,
        headers: Sequence[str],
        features: Sequence[str],
        others: Sequence[str],
        categories: Mapping[str, Sequence[str]],
        listed: Sequence[str] = (),
    ) -> "WideOptions | None":
        """Return the layout, or None for a table with one row per option.

        `others` names the context and the user. `categories` are the model's, which hold any
        options that have a constant, and `listed` the options that the user gave.

        >>> WideOptions.find(["tt1", "tt2", "tt_zone", "Age"], ["tt"], ["age"], {})
        WideOptions(names=['1', '2'], plain=['Age'])
        """
        stems = [name for name in features if name != ALTERNATIVE]
        plain = list(match_headers(headers, others).values())
        if listed:
            return cls(list(listed), plain)
        if match_headers(headers, stems):
            return None
        levels = categories.get(ALTERNATIVE, ())
        rest = [header for header in headers if header not in plain]
        known = find_attributes(rest, levels)
        names = _find_names(rest, stems, levels) or list(
            dict.fromkeys(chain(*(known[stem] for stem in match_headers(known, stems).values())))
        )
        opt_outs = [name for name in levels if header_key(name) in OPT_OUTS and name not in names]
        return cls([*names, *opt_outs], plain) if names and len(names + opt_outs) > 1 else None

    def reading(self, headers: Sequence[str], settings: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments of `read_table`, with each option's headers beside their stem."""
        attributes = find_attributes([h for h in headers if h not in self.plain], self.names)

        def spelled(stems: list[str]) -> list[str]:
            found = match_headers(attributes, stems).values()
            return [*stems, *(header for stem in found for header in attributes[stem].values())]

        return {name: spelled(stems) for name, stems in settings.items()}

    def one_a_row(
        self, table: pd.DataFrame, features: Sequence[str], available: str | None, tell: Tell
    ) -> tuple[pd.DataFrame, str]:
        """Return the offered options, whose `query` is their row, and the header of their names."""
        rows = table.rename(columns={"query": "query_given"}).assign(query=table.index)
        wide = reshape(rows, None, self.names, available, self.plain)
        for stem in match_headers(wide.attributes, features).values():
            names = [name for name in self.names if name not in wide.attributes[stem]]
            if lacking := [name for name in names if header_key(name) not in OPT_OUTS]:
                tell(f"No column holds {stem!r} for {first_few(lacking)}, so it counts as none.")
        options = wide.rows
        label = "option" if are_numbered(self.names) else ALTERNATIVE
        if label not in options:
            options.insert(0, label, wide.options)
        options.insert(0, "query", options.pop("query"))
        return options, label


def _find_names(headers: Sequence[str], stems: Sequence[str], levels: Sequence[str]) -> list[str]:
    """Return what is left of the headers without their stems, where that is an option's name."""
    spelled = {header_key(level): level for level in levels}
    found: dict[str, list[str]] = {}
    for header in headers:
        if rest := _without_stem(header, stems):
            found.setdefault(spelled.setdefault(header_key(rest), rest), []).append(header)
    numbered = [name for name in found if are_numbered([name])]
    names = numbered if len(numbered) > 1 and not levels else list(found)
    for name in names:
        if len(names) > 1 and name not in levels and len(found[name]) < len(stems):
            raise InputError(
                f"The column {found[name][0]!r} may belong to an option {name!r}, which lacks "
                "other features of the model. List the options with ",
                Setting("alternatives"),
                ".",
                column=found[name][0],
            )
    return names


def _without_stem(header: str, stems: Sequence[str]) -> str | None:
    # The longest stem wins: time_wait_1 is no time of an option "wait_1".
    spaced = header.replace("_", " ")
    for stem in sorted(stems, key=len, reverse=True):
        word = f"(?i:{re.escape(stem.replace('_', ' '))})"
        ways = (
            rf"{word}{_GAP}*\((.+)\)",
            rf"{word}(?:{_GAP}+|(?=[\dA-Z]))(.+)",
            f"(.+?){_GAP}+{word}",
        )
        for way in ways:
            if match := re.fullmatch(way, spaced):
                return header[slice(*match.span(1))]
    return None
