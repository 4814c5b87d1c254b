"""Which columns of a training log are features, and why the others are not."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Ints
from prefelicit.tables.errors import (
    InputError,
    Part,
    Setting,
)
from prefelicit.tables.headers import find_header, require_header
from prefelicit.tables.identifiers import holds_alternatives, holds_ids
from prefelicit.tables.roles import suggested_columns
from prefelicit.tables.slates import Slates
from prefelicit.tables.times import holds_times
from prefelicit.tables.twins import Sides
from prefelicit.tables.vocabulary import is_alternative_header, is_id_header

LOOKS_LIKE_IDS = "its values look like ids"

Groups = dict[str, tuple[str, ...]]
"""The one or two headers of each possible feature, by its name."""


def group_twins(headers: list[str], sides: Sides) -> Groups:
    groups: Groups = dict(sides.twins(headers))
    paired = {header for pair in groups.values() for header in pair}
    for header in headers:
        if header not in paired and groups.setdefault(header, (header,)) != (header,):
            raise InputError(
                f"The column {header!r} has the name of the feature in "
                f"{' and '.join(groups[header])}. Rename it.",
                column=header,
            )
    return groups


def find_groups(groups: Groups, names: Sequence[str], required_by: str | None = None) -> set[str]:
    """Return the groups that `names` mean, by feature or by header.

    A name that means none is an error if it comes from the setting `required_by`.
    """
    owners = {header: name for name, headers in groups.items() for header in (name, *headers)}
    if required_by:
        return {owners[require_header(owners, name, Setting(required_by))] for name in names}
    return {owners[header] for name in names if (header := find_header(owners, name)) is not None}


def why_no_feature(name: str, columns: list[pd.Series], queries: Ints) -> str | None:
    """Say why a column or pair of twins, which the user did not ask for, is left out."""
    if all(column.isna().all() for column in columns):
        return "empty"
    if is_id_header(name) or suggested_columns([name], "user"):
        return "an id or label"
    # Twins that count upwards are features of a designed survey, and not row numbers.
    if (len(columns) == 1 or columns[0].dtype.kind != "i") and holds_ids(columns[0], queries):
        return LOOKS_LIKE_IDS
    return None


def find_alternatives(slates: Slates, names: Collection[str]) -> set[str]:
    """Return those of `names` whose codes stand for named options, such as modes of travel."""
    rows = slates.rows
    texts = [name for name in names if rows[name].dtype.kind == "O" and not is_id_header(name)]
    return {
        name
        for name in names
        if is_alternative_header(name)
        and holds_alternatives(rows[name], slates.queries, slates.gains)
        and not any(_same_labels(rows[name], rows[other]) for other in texts if other != name)
    }


def _same_labels(first: pd.Series, second: pd.Series) -> bool:
    """Whether two columns differ only in spelling, as `mode_id` and `mode` would."""
    return np.array_equal(pd.factorize(first)[0], pd.factorize(second)[0])


def require_features(used: Groups, unused: Collection[str], n_headers: int) -> None:
    if all(len(headers) < n_headers for headers in used.values()):
        ignored: list[Part] = [
            f" Ignored: {', '.join(unused)}; ",
            Setting("keep"),
            " uses a column.",
        ]
        raise InputError(
            "No column is a feature of the options.",
            *(ignored if unused else []),
            " For items that have only names, use `prefelicit rate`.",
        )


def refuse_lone_twins(used: Groups, sides: Sides, keep: Sequence[str]) -> None:
    kept = find_groups(used, keep)
    for name, headers in used.items():
        marked = sides.stem(name, sides.a) or sides.stem(name, sides.b)
        if len(headers) == 1 and marked and name not in kept:
            as_context: list[Part] = [" If it is context, ", Setting("keep"), " it."]
            raise InputError(
                f"The column {name!r} has no twin for the other option. Add the twin, or leave "
                "this column out with ",
                Setting("ignore"),
                ".",
                *([] if name.endswith(("_a", "_b")) else as_context),
                column=name,
            )


def with_categories(table: pd.DataFrame, used: Groups, as_text: set[str]) -> pd.DataFrame:
    """Mark text and `as_text`, so that the model takes codes such as 1 and 2 for labels too."""
    texts = [
        header
        for name, headers in used.items()
        if name in as_text or not any(holds_times(table[header]) for header in headers)
        for header in headers
        if name in as_text or table[header].dtype.kind == "O"
    ]
    return table.astype(dict.fromkeys(texts, "category"))


def describe_feature(columns: list[pd.Series]) -> str:
    if all(column.dtype.kind == "b" for column in columns):
        kind = "yes or no"
    elif all(column.dtype.kind in "biuf" for column in columns):
        kind = "number"
    elif any(map(holds_times, columns)):
        kind = "h:mm, read as minutes"
    else:
        n_levels = pd.concat(columns).nunique()
        kind = f"category of {n_levels:,} level{'s' * (n_levels != 1)}"
    gaps = ", with gaps" if any(column.hasnans for column in columns) else ""
    return kind + gaps
