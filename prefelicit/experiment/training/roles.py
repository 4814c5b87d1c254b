"""From a file's table to comparisons, with an account of how each column was read."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Ints
from prefelicit.experiment.training.answers import describe_answers, read_answers
from prefelicit.experiment.training.config import TrainConfig
from prefelicit.experiment.training.twins import Sides, find_sides, spellings
from prefelicit.files import find_column
from prefelicit.tables.choices import pairs_from_choices
from prefelicit.tables.headers import header_key
from prefelicit.tables.identifiers import holds_ids
from prefelicit.tables.pairs import PairLayout
from prefelicit.tables.queries import combine_codes, ordered_codes
from prefelicit.tables.times import holds_times
from prefelicit.tables.vocabulary import is_id_header

_SUFFIXES = ("_a", "_b")
_USER_HEADERS = ("user", "user id", "userid", "id", "person", "respondent")

Groups = dict[str, tuple[str, ...]]
"""The one or two headers of each possible feature, by its name."""


@dataclass(frozen=True)
class Comparisons:
    """`X`, indexed by query, and signed grades `y`. `roles` has a row for each column or twin.

    `unused_user` is a column that seems to say who chose, where no user was named.
    """

    X: pd.DataFrame
    y: np.ndarray
    user: str | None
    query: str | None
    names: list[str]
    roles: pd.DataFrame
    unused_user: str | None

    def feature(self, name: str, flag: str) -> str:
        """Return the feature that a flag names, in any letter case."""
        return find_column(pd.DataFrame(columns=self.names), name, flag)


def reading_settings(config: TrainConfig) -> dict[str, Any]:
    """Return the arguments of `read_table` that keep ids as typed and spare unused columns."""
    labels = [config.query or "query", config.user, config.outcome or "outcome"]
    unused = spellings([config.option or "option", *config.ignore], config.suffixes)
    used = [*spellings([*config.features, *config.keep], config.suffixes), config.chosen, "chosen"]
    return {
        "text": [*labels, *unused, *spellings(config.text, config.suffixes)],
        "used": used if config.features else None,
        **config.model_dump(include={"decimal", "sheet", "header_row"}),
    }


def read_comparisons(table: pd.DataFrame, config: TrainConfig) -> Comparisons:
    """Return the comparisons in a table of one row per option, or of one row per comparison."""
    named = _named_columns(table, config)
    roles: dict[tuple[str, ...], tuple[str, str]]
    roles = {(header,): (role, "") for role, header in named.items()}
    rest = [header for header in table.columns if header not in named.values()]
    user, query = named.get("user"), named.get("query")
    if "chosen" in named:
        groups: Groups = {header: (header,) for header in rest}
    else:
        sides = find_sides(rest, config.suffixes)
        groups = _group_twins(rest, sides)
        table, skipped = _answered(table, named["outcome"])

    as_text = _find_groups(
        groups | {header: (header,) for header in named.values()}, config.text, "--text"
    )
    unused = _unused(table, groups, config, _number_queries(table, query, user))
    roles |= {groups[name]: ("ignored", reason) for name, reason in unused.items()}
    used = {name: headers for name, headers in groups.items() if name not in unused}
    _require_features(used, unused, n_headers=1 if "chosen" in named else 2)
    _refuse_infinity(table, used)
    table = _with_categories(table, used, as_text)
    if "chosen" in named:
        # Ignored columns go in too, since one of them may show that the query ids restart.
        log = table[[*named.values(), *used, *unused]]
        X, y = pairs_from_choices(log, **named, max_pairs=config.max_pairs)
        X = X.drop(columns=[name + suffix for name in unused for suffix in _SUFFIXES])
    else:
        _refuse_lone_twins(used, sides, config.keep)
        X = _side_by_side(table, used, user, query)
        outcomes = table[named["outcome"]]
        label = _find_groups(groups, [config.option or "option"], config.option and "--option")
        labels = [table[header] for name in label for header in groups[name]]
        y = read_answers(outcomes, sides, labels * (len(labels) == 2), config.answers, config.scale)
        blanks = f"; {skipped:,} blank and skipped" if skipped else ""
        roles[(named["outcome"],)] = ("outcome", describe_answers(outcomes, y) + blanks)

    context = PairLayout.find(X, _SUFFIXES, skip=[user] if user else []).context
    for name, headers in used.items():
        role = "context" if name in context else "option feature"
        roles[headers] = (role, _describe(table, name, headers))
    in_order = sorted(roles, key=lambda headers: table.columns.get_loc(headers[0]))
    rows = [(" / ".join(headers), *roles[headers]) for headers in in_order]
    account = pd.DataFrame(rows, columns=["column", "read as", "note"])
    unused_user = None if user else _unused_user(table, groups, used, config, query)
    return Comparisons(X, y, user, query, list(used), account, unused_user)


def _unused_user(
    table: pd.DataFrame, groups: Groups, used: Groups, config: TrainConfig, query: str | None
) -> str | None:
    """Return a column named like a user's id, if it shows several people and repeated choices."""
    dismissed = _find_groups(groups, config.ignore, None) | set(used)
    for name, (header, *_) in groups.items():
        if header_key(name) in _USER_HEADERS and name not in dismissed:
            choices = table[[header, query]].drop_duplicates() if query else table
            counts = choices[header].value_counts()
            if len(counts) > 1 and counts.max() > 1:
                return header
    return None


def _named_columns(table: pd.DataFrame, config: TrainConfig) -> dict[str, str]:
    """Return the header of each role. Query, chosen and outcome may go by those names."""
    headers = {header_key(header) for header in table.columns}
    names = config.model_dump(include={"query", "chosen", "outcome", "user", "option"})
    if not config.chosen and not config.outcome:
        found = [role for role in ("chosen", "outcome") if role in headers]
        if len(found) != 1:
            raise ValueError(
                "Say which column holds the answers: --chosen for one row per option, or "
                f"--outcome for one row per comparison. The columns are: {', '.join(table)}."
            )
        names[found[0]] = found[0]
    if names["chosen"] or "query" in headers:
        names["query"] = names["query"] or "query"
    if names["outcome"]:
        del names["option"]  # a pair of columns, which is found with the other twins
    named = {role: find_column(table, name, f"--{role}") for role, name in names.items() if name}
    for role, header in named.items():
        if (first := next(other for other in named if named[other] == header)) != role:
            raise ValueError(f"The column {header!r} cannot be both --{first} and --{role}.")
    return named


def _group_twins(headers: list[str], sides: Sides) -> Groups:
    groups: Groups = dict(sides.twins(headers))
    paired = {header for pair in groups.values() for header in pair}
    for header in headers:
        if header not in paired and groups.setdefault(header, (header,)) != (header,):
            raise ValueError(
                f"The column {header!r} has the name of the feature in "
                f"{' and '.join(groups[header])}. Rename it."
            )
    return groups


def _answered(table: pd.DataFrame, outcome: str) -> tuple[pd.DataFrame, int]:
    blank = table[outcome].isna()
    if blank.all():
        raise ValueError(f"The column {outcome!r} is blank in every row.")
    return table[~blank], int(blank.sum())


def _number_queries(table: pd.DataFrame, query: str | None, user: str | None) -> Ints:
    if query is None:
        return np.arange(len(table))
    ids = [pd.factorize(table[header])[0] for header in (query, user or query)]
    return combine_codes(*ids)


def _find_groups(groups: Groups, names: Sequence[str], flag: str | None) -> set[str]:
    """Return the groups that `names` mean, by feature or header. With a flag, each must exist."""
    owners = {header: name for name, headers in groups.items() for header in (name, *headers)}
    lookup = pd.DataFrame(columns=list(owners))
    keys = {header_key(header) for header in owners}
    return {
        owners[find_column(lookup, name, flag)]
        for name in names
        if flag or header_key(name) in keys
    }


def _unused(
    table: pd.DataFrame, groups: Groups, config: TrainConfig, queries: Ints
) -> dict[str, str]:
    """Return the reason for each group that is no feature."""
    ignored = _find_groups(groups, config.ignore, "--ignore")
    labels = _find_groups(groups, [config.option] if config.option else [], None)
    wanted = _find_groups(groups, config.features, "--features")
    wanted |= _find_groups(groups, config.keep, "--keep")
    reasons = {}
    for name, headers in groups.items():
        columns = [table[header] for header in headers]
        if name in ignored or (config.features and name not in wanted):
            reasons[name] = "as asked"
        elif name in wanted:
            continue
        elif all(column.isna().all() for column in columns):
            reasons[name] = "empty"
        elif header_key(name) in _USER_HEADERS:
            reasons[name] = "an id" if config.user else "an id; --user learns personal tastes"
        elif name in labels or is_id_header(name):
            reasons[name] = "an id or label"
        # Twins that count upwards are features of a designed survey, and no row numbers.
        elif (len(columns) == 1 or columns[0].dtype.kind != "i") and holds_ids(columns[0], queries):
            reasons[name] = "its values look like ids; --keep uses it"
    return reasons


def _require_features(used: Groups, unused: dict[str, str], n_headers: int) -> None:
    if all(len(headers) < n_headers for headers in used.values()):
        ignored = f" Ignored: {', '.join(unused)}; --keep uses a column." if unused else ""
        raise ValueError(
            f"No column is a feature of the options.{ignored} "
            "For items that have only names, use `prefelicit rate`."
        )


def _refuse_infinity(table: pd.DataFrame, used: Groups) -> None:
    for header in chain(*used.values()):
        if table[header].dtype.kind == "f" and (infinite := np.isinf(table[header])).any():
            raise ValueError(f"The column {header!r} holds infinity in row {infinite.idxmax()}.")


def _with_categories(table: pd.DataFrame, used: Groups, as_text: set[str]) -> pd.DataFrame:
    """Mark what was read as text, so that the model takes codes such as 1 and 2 for labels too."""
    texts = [
        header
        for name, headers in used.items()
        if name in as_text or not any(holds_times(table[header]) for header in headers)
        for header in headers
        if table[header].dtype.kind == "O"
    ]
    return table.astype(dict.fromkeys(texts, "category"))


def _refuse_lone_twins(used: Groups, sides: Sides, keep: Sequence[str]) -> None:
    kept = _find_groups(used, keep, None)
    for name, headers in used.items():
        marked = sides.stem(name, sides.a) or sides.stem(name, sides.b)
        if len(headers) == 1 and marked and name not in kept:
            as_context = "" if name.endswith(_SUFFIXES) else " If it is context, --keep it."
            raise ValueError(
                f"The column {name!r} has no twin for the other option. Add the twin, or leave "
                f"this column out with --ignore.{as_context}"
            )


def _side_by_side(
    table: pd.DataFrame, used: Groups, user: str | None, query: str | None
) -> pd.DataFrame:
    names = {user: user} if user else {}
    for name, headers in used.items():
        suffixes = _SUFFIXES if len(headers) == 2 else ("",)
        names |= {header: name + suffix for header, suffix in zip(headers, suffixes, strict=True)}
    X = table[list(names)].rename(columns=names)
    if query is None:
        return X
    # A row without a query shares it with no other.
    codes = ordered_codes(table[query])
    return X.set_axis(np.where(codes < 0, -1 - np.arange(len(X)), codes))


def _describe(table: pd.DataFrame, name: str, headers: tuple[str, ...]) -> str:
    columns = [table[header] for header in headers]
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
    return kind + gaps + (f", called {name}" if len(headers) == 2 else "")
