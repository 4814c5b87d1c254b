"""From a wide log, with all of a query's options in one row, to one row per option."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Ints, Mask
from prefelicit.tables.alternatives import (
    Attributes,
    are_numbered,
    find_attributes,
    guess_alternatives,
    refuse_doubtful,
)
from prefelicit.tables.errors import InputError, Setting, Tell
from prefelicit.tables.frames import as_pandas, refuse_repeated_headers
from prefelicit.tables.headers import header_key, require_header
from prefelicit.tables.ids import id_text, read_ids
from prefelicit.tables.slates import find_availability, warn
from prefelicit.tables.times import holds_times, minutes
from prefelicit.tables.unusable import leave_out
from prefelicit.tables.values import read_flags, refuse_rows
from prefelicit.tables.vocabulary import OPT_OUTS
from prefelicit.tables.wording import first_few

ALTERNATIVE = "alternative"
# A few outcomes that name no option are codes for "unknown". More mean a misread layout.
MAX_UNKNOWN_SHARE = 0.05
# Among fewer choices than this, a feature may equal them by coincidence.
_MIN_CHOICES = 20


@dataclass(frozen=True)
class Reshaped:
    """A wide log with one row per offered option, under the index of the row that it came from.

    Attributes
    ----------
    options : the name of each row's option.
    attributes : the headers that each stacked column came from.
    alternatives : the option of each outcome code.
    available : the stem that said which options were offered.
    n_unavailable : how many options were not offered.
    """

    rows: pd.DataFrame
    options: np.ndarray
    attributes: Attributes
    alternatives: dict[str, str]
    available: str | None
    n_unavailable: int


def choices_from_wide(
    table: Any,
    outcome: Hashable | None = None,
    alternatives: Mapping[Any, str] | Sequence[str] | None = None,
    *,
    available: str | Literal[False] | None = None,
    context: Sequence[str] = (),
) -> pd.DataFrame:
    """Reshape a table that holds all of a query's options in one row to one row per option.

    A header belongs to the option whose name it begins or ends with, as `TRAIN_TT`, `time_car`,
    `ic.gc` and `time3` do. A number that only some options have is 0 for the others.

    Parameters
    ----------
    table : DataFrame
    outcome : column name, optional
        Which option was chosen. A blank, or a rare code that names no option, leaves its row out,
        with a warning. Without it, the result is ready for `PreferenceClassifier.rank`.
    alternatives : dict or list, optional
        The options' names in the headers, by outcome code: `{1: "TRAIN", 2: "SM", 3: "CAR"}`.
        The default takes the outcomes for the names.
    available : str or False, optional
        The stem of the columns that say which options were offered. One such as `AV` or `avail`
        is found by default; False keeps it as a feature.
    context : column names
        Columns that belong to no option, although their headers say so.

    Returns
    -------
    DataFrame
        The offered options, with `query` (the row's position, unless given), `chosen`, the
        features under their stems, and every other column. Named options also get `alternative`,
        a category, which gives each a constant. Numbered and lettered ones do not.

    Examples
    --------
    >>> wide = pd.DataFrame({"time_car": [20], "time_bus": [35], "wait_bus": [5], "mode": [2]})
    >>> choices_from_wide(wide, "mode", {1: "car", 2: "bus"})
       query alternative  chosen  time  wait
    0      0         car   False    20     0
    1      0         bus    True    35     5
    """
    table = as_pandas(table)
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"The table must be a DataFrame, not {type(table).__name__}.")
    refuse_repeated_headers(table)
    if outcome is not None:
        outcome = require_header(table.columns, outcome, Setting("outcome"))
    context = [context] if isinstance(context, str) else context
    plain = [require_header(table.columns, name, Setting("context")) for name in context]
    return reshape(table, outcome, alternatives, available, plain).rows.reset_index(drop=True)


def reshape(
    table: pd.DataFrame,
    outcome: Hashable | None,
    alternatives: Mapping[Any, str] | Sequence[str] | None,
    available: str | Literal[False] | None,
    plain: Sequence[Hashable],
    tell: Tell = warn,
) -> Reshaped:
    """Do the work of `choices_from_wide`. The headers in `plain` belong to no option."""
    if not len(table):
        raise ValueError("The table is empty: it has no rows.")
    headers = [h for h in table.columns if isinstance(h, str) and h not in (outcome, *plain)]
    labels = [] if outcome is None else labels_of(table[outcome])
    codes = _listed_codes(alternatives) if alternatives else guess_alternatives(labels, headers)
    names = list(codes.values())
    attributes = find_attributes(headers, names)
    _require_columns(attributes, names, headers)
    marked = {header for each in attributes.values() for header in each.values()}
    if not alternatives:
        chosen = [name for code, name in codes.items() if code in labels]
        refuse_doubtful(attributes, names, chosen, [h for h in headers if h not in marked])

    # Option j of row i is row i * len(names) + j of every stacked column.
    source, option = np.divmod(np.arange(len(table) * len(names)), len(names))
    index = table.index[source]
    features = pd.DataFrame({stem: _stack(table, each, names) for stem, each in attributes.items()})
    if available is None:
        available = find_availability(features, features.columns)
    stem = require_header(attributes, available, Setting("available")) if available else None
    has_ids = "query" in table and table["query"].is_unique
    made: dict[str, Any] = {} if has_ids else {"query": source}
    if not are_numbered(names):
        made[ALTERNATIVE] = pd.Categorical.from_codes(option, names)
    answered = np.ones(len(table), dtype=bool)
    if outcome is not None:
        picks = _read_picks(table[outcome], codes, guessed=not alternatives)
        made["chosen"], answered = picks[source] == option, picks >= 0
        _tell_unanswered(table[outcome], answered, tell)
    offered = np.zeros((len(table), len(names)), dtype=bool)
    offered[answered] = _offered(table[answered], attributes, names, stem)
    if outcome is not None:
        absent = answered & ~offered[np.arange(len(table)), picks]
        fault = "holds {}, an option that was not available or has only blanks,"
        refuse_rows(table[outcome], absent, fault, "Mend or remove that row.")
        _refuse_repeated_outcome(features, made["chosen"], attributes)

    features = features.drop(columns=[stem] if stem else [])
    rest = table.drop(columns=[*marked, *([] if outcome is None else [outcome])])
    if outcome is not None:
        rest = _without_chosen_values(
            rest, _chosen_values(features, made["chosen"], len(names)), answered, tell
        )
    parts = [pd.DataFrame(made), features, rest.take(source).reset_index(drop=True)]
    rows = pd.concat(parts, axis=1).set_axis(index)[offered.ravel()]
    if not rows.columns.is_unique:
        name = rows.columns[rows.columns.duplicated()][0]
        raise InputError(
            f"One row per option needs a column called {name!r}, and the table has one already. "
            "Rename it, or leave it out.",
            column=name,
        )
    options = np.array(names)[option[offered.ravel()]]
    return Reshaped(rows, options, attributes, codes, stem, int((~offered[answered]).sum()))


def labels_of(outcomes: pd.Series) -> list[str]:
    """Return the distinct outcomes as text, commonest first."""
    codes, labels = read_ids(outcomes)
    return [labels[code] for code in np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")]


def _tell_unanswered(outcomes: pd.Series, answered: Mask, tell: Tell) -> None:
    unknown = first_few(map(repr, labels_of(outcomes[~answered])))
    faults = {
        "no outcome": read_ids(outcomes)[0] < 0,
        f"the outcome {unknown}, which names no option": ~answered,
    }
    leave_out(outcomes.to_frame(), faults, tell)


def _listed_codes(alternatives: Mapping[Any, str] | Sequence[str]) -> dict[str, str]:
    pairs = (
        [*alternatives.items()]
        if isinstance(alternatives, Mapping)
        else [*zip(alternatives, alternatives, strict=True)]
    )
    codes = {id_text(code): id_text(name) for code, name in pairs}
    n_distinct = min(len({*map(header_key, each)}) for each in (codes, codes.values()))
    if isinstance(alternatives, str) or n_distinct < max(len(pairs), 2):
        raise InputError(Setting("alternatives"), " must list two or more options, each once.")
    return codes


def _require_columns(attributes: Attributes, names: list[str], headers: list[str]) -> None:
    owners = {name for each in attributes.values() for name in each}
    missing = [name for name in names if name not in owners and header_key(name) not in OPT_OUTS]
    if missing or not owners:
        raise InputError(
            f"No header begins or ends with {repr(missing[0]) if missing else 'an outcome'}. Give "
            "each option's code and its name in the headers with ",
            Setting("alternatives"),
            f". The columns are: {first_few(headers, 30)}.",
        )


def _stack(table: pd.DataFrame, headers: dict[str, str], names: list[str]) -> pd.Series:
    """Interleave one feature's columns. An option without it gets 0, or a gap in a category."""
    columns = {name: table[header] for name, header in headers.items()}
    if any(map(holds_times, columns.values())) and len(columns) < len(names):
        columns = {name: _as_minutes(column) for name, column in columns.items()}
    kinds = {column.dtype.kind: column for column in columns.values() if column.notna().any()}
    if "O" in kinds and len(kinds) > 1:
        text, number = kinds.pop("O").name, kinds.popitem()[1].name
        raise InputError(
            f"The column {text!r} holds text, unlike {number!r}. Mend it, or read both as text.",
            column=text,
        )
    lacking = pd.Series({"O": None, "b": False}.get("".join(kinds), 0), table.index)
    dtype: Any = object if "O" in kinds else float
    if len(kinds) == 1 and dtype is float and not any(c.hasnans for c in columns.values()):
        dtype = np.result_type(*(column.to_numpy() for column in columns.values()))
    values = np.column_stack([columns.get(name, lacking).astype(dtype) for name in names])
    is_category = any(isinstance(c.dtype, pd.CategoricalDtype) for c in columns.values())
    return pd.Series(values.ravel(), dtype="category" if is_category else None)


def _refuse_repeated_outcome(features: pd.DataFrame, chosen: Mask, attributes: Attributes) -> None:
    for stem, headers in attributes.items():
        if chosen.sum() >= _MIN_CHOICES and np.array_equal(features[stem], chosen):
            raise InputError(
                f"The columns {first_few(headers.values())} repeat the outcome. Leave them out."
            )


def _chosen_values(features: pd.DataFrame, chosen: Mask, n_options: int) -> pd.DataFrame:
    """Return the chosen options' values of the numbers that differ within some query."""
    numbers = features.select_dtypes("number")
    values = numbers.to_numpy(float).reshape(len(numbers) // n_options, n_options, numbers.shape[1])
    return numbers.loc[chosen, (values != values[:, :1]).any(axis=(0, 1))]


def _without_chosen_values(
    rest: pd.DataFrame, chosen: pd.DataFrame, answered: Mask, tell: Tell
) -> pd.DataFrame:
    """Drop the columns that copy a feature of the chosen option: as context, they would leak."""
    if len(chosen) < _MIN_CHOICES:
        return rest
    for header, column in rest[answered].select_dtypes("number").items():
        for stem, values in chosen.items():
            if np.array_equal(column, values) and column.nunique() > 2:
                tell(f"The column {header!r} is left out: it is the chosen option's {stem!r}.")
                rest = rest.drop(columns=header)
                break
    return rest


def _as_minutes(column: pd.Series) -> pd.Series:
    numbers = minutes(column)
    refuse_rows(column, np.isnan(numbers) & column.notna().to_numpy(), "holds {}", "Write h:mm.")
    return pd.Series(numbers, column.index)


def _offered(
    table: pd.DataFrame, attributes: Attributes, names: list[str], available: str | None
) -> Mask:
    """Return (rows, options). Without a flag of its own, an option is offered unless all blank."""
    offered = np.ones((len(table), len(names)), dtype=bool)
    for place, name in enumerate(names):
        if available and name in attributes[available]:
            column = table[attributes[available][name]]
            offered[:, place], blank = read_flags(column)
            refuse_rows(column, blank, "is blank", "Say whether that option was offered.")
        elif own := [each[name] for each in attributes.values() if name in each]:
            offered[:, place] = table[own].notna().any(axis=1)
    return offered


def _read_picks(outcomes: pd.Series, codes: dict[str, str], guessed: bool) -> Ints:
    """Return the position of each row's chosen option, or -1."""
    places = {header_key(name): place for place, name in enumerate(codes.values())}
    if any(name.isdigit() for name in codes.values()):
        places = {}  # a number that is no code must not pass for a name
    places |= {header_key(code): place for place, code in enumerate(codes)}
    positions, labels = read_ids(outcomes)
    picks = np.array([*(places.get(header_key(label), -1) for label in labels), -1])[positions]
    unknown = (picks < 0) & (positions >= 0)
    # An unknown code beside an option that nobody chose may mean that all codes are off by one.
    shifted = guessed and len(np.unique(picks[picks >= 0])) < len(codes)
    if unknown.any() and (shifted or unknown.sum() > MAX_UNKNOWN_SHARE * (positions >= 0).sum()):
        raise InputError(
            f"{unknown.sum():,} of {len(outcomes):,} outcomes in {outcomes.name!r} are "
            f"{first_few(map(repr, labels_of(outcomes[unknown])))}, but the options are "
            f"{first_few(codes, 10)}. Give each option's code with ",
            Setting("alternatives"),
            ", or leave those outcomes blank.",
            column=outcomes.name,
        )
    if picks.max() < 0:
        raise InputError(f"The column {outcomes.name!r} is blank in every row.")
    return picks
