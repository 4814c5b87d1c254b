"""From the flags of `prefelicit rate` to fitted scales: one, or one for each part of `--by`."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from prefelicit.cli.inputs import naming_rows, read_input
from prefelicit.cli.output import say
from prefelicit.tables.errors import InputError, Part, Setting
from prefelicit.tables.wording import first_few

if TYPE_CHECKING:
    import pandas as pd

    from prefelicit.rating import PairedComparisonModel
    from prefelicit.tables.match_columns import MatchColumns
    from prefelicit.tables.matches import Matches

Flags = dict[str, Any]

RATIO_METHODS = ("ahp", "log-least-squares")
_OUTCOME_FLAGS = ("outcome", "options", "scale")
_PAIR_FLAGS = ("a", "b", "winner", "loser", "score_a", "score_b", "wins_a", *_OUTCOME_FLAGS)
_RANKING_FLAGS = ("query", "item", "rank")
_ROW_FLAGS = ("judge", "weight", "side", "by")
_ID_FLAGS = ("a", "b", "winner", "loser", "item", "by")
_FEW_JUDGES = 5
_NOT_A_MATRIX = "--n-judges is for a matrix of proportions. Rows take --weight."
# Each flag, the flags that it needs, and those that it rules out.
_RULES = {
    "a": (["b"], ["loser"]),
    "b": (["a"], []),
    "loser": (["winner"], ["outcome", "score_a", "options", "scale"]),
    "winner": ([], ["outcome", "score_a"]),
    "score_a": (["score_b"], ["outcome", "options", "scale"]),
    "score_b": (["score_a"], []),
    "wins_a": (["wins_b"], [*_OUTCOME_FLAGS, "winner", "score_a"]),
    "wins_b": (["wins_a"], []),
    "ties": (["wins_a"], []),
    "margin": (["score_a"], []),
    "options": ([], ["scale"]),
    "matrix": ([], [*_PAIR_FLAGS, *_ROW_FLAGS]),
    "criteria": (["by"], []),
    "query": (["rank"], []),
    "item": (["rank"], []),
    "rank": (["query", "item"], [*_PAIR_FLAGS, "matrix"]),
}


def check_flags(flags: dict[str, Any], method: str) -> None:
    if flags["criteria"] and method not in RATIO_METHODS:
        raise InputError(Setting("criteria"), " needs ", Setting("method", "ahp"), ".")
    for name, (needed, barred) in _RULES.items():
        if not flags[name]:
            continue
        faults = [("needs", other) for other in needed if not flags[other]]
        faults += [("cannot be used with", other) for other in barred if flags[other]]
        if faults:
            fault, other = faults[0]
            raise InputError(Setting(name), f" {fault} ", Setting(other), ".")


def fit_models(
    model: PairedComparisonModel, path: str, flags: Flags
) -> dict[Hashable, PairedComparisonModel]:
    """Return a fitted copy of `model` for each part. Without `--by`, the one part is None."""
    from sklearn.base import clone

    from prefelicit.scaling import comparison_rows
    from prefelicit.tables.ids import warn_of_near_twins
    from prefelicit.tables.matches import Matches
    from prefelicit.tables.parts import naming_part

    named, models = _columns(flags), {}
    sources = _read_rankings(path, flags) if "rank" in flags else _read(path, flags)
    for part, source in sources.items():
        models[part] = fitted = clone(model)
        with naming_part(part):
            if "rank" in flags:
                judge = False if named.has_no_judge else named.judge
                roles = [flags[name] for name in _RANKING_FLAGS]
                fitted.fit_rankings(
                    source, *roles, weight=named.weight_header, judge=judge, side=named.side
                )
                continue
            if not isinstance(rows := source, Matches):
                rows = Matches(*comparison_rows(source, flags.get("n_judges")))
            with naming_rows(rows.X):
                fitted.fit(rows.X, rows.y, rows.weights, rows.judges)
    items = {str(item) for fitted in models.values() for item in fitted.items_}
    warn_of_near_twins(sorted(items), "The list of items")
    for part, fitted in models.items():
        _describe(part, fitted, "rank" in flags)
    return models


def classical_scales(path: str, flags: Flags, method: str) -> dict[Hashable, pd.DataFrame]:
    """Return each part's strengths and ranks or, with `--criteria`, those of their weighted sum."""
    from prefelicit import scaling
    from prefelicit.core.ranks import rank_in_groups
    from prefelicit.scaling.weights import listed_weights
    from prefelicit.tables.ids import warn_of_near_twins
    from prefelicit.tables.parts import naming_part

    scales = {}
    for part, source in _read(path, flags, method).items():
        with naming_part(part):
            scales[part] = _classical(part, source, method, flags.get("n_judges"))
    if "criteria" in flags:
        with naming_part(name := flags["criteria"]):
            table = _read_table(name, {}, **_columns({}).reading())
            if (weights := listed_weights(table)) is None:
                weights = _classical(name, _sources(table, {}, method)[None], method, None)
        scales = {None: scaling.ahp_hierarchy(weights.rename(index=str), scales)}
    items = {str(item) for values in scales.values() for item in values.index}
    warn_of_near_twins(sorted(items), "The list of items")
    return {
        part: values.to_frame("strength")
        .assign(rank=rank_in_groups(values.to_numpy()))
        .sort_values("rank", kind="stable")
        for part, values in scales.items()
    }


def say_of(part: Hashable, *message: Part) -> None:
    say("" if part is None else f"{part}: ", *message)


def _columns(flags: Flags) -> MatchColumns:
    from prefelicit.tables.match_columns import MatchColumns

    settings = {each.name: flags[each.name] for each in fields(MatchColumns) if each.name in flags}
    settings["missing"] = tuple(flags.get("missing", ()))
    if "options" in flags:
        settings["options"] = flags["options"].split(",")
    return MatchColumns(**settings)


def _read_table(path: str, flags: Flags, text: list[Any], used: list[Any], gaps: Any) -> Any:
    """Read the file, with one more column for each flag that names several."""
    from prefelicit.tables.compound_ids import join_ids
    from prefelicit.tables.headers import find_header

    ids = {flags[name]: flags[name].split(",") for name in _ID_FLAGS if name in flags}
    labels = [name for whole, parts in ids.items() for name in (whole, *parts)]
    table = read_input(path, text=[*text, *labels], used=[*used, *labels], gaps=gaps)
    compound = [
        parts
        for whole, parts in ids.items()
        if len(parts) > 1 and find_header(table.columns, whole) is None
    ]
    return table.join(join_ids(table, *compound)) if compound else table


def _split(table: pd.DataFrame, rows: pd.Index, flags: Flags) -> dict[Hashable, Any]:
    """Return each part's positions among these `rows` of the table."""
    import numpy as np

    from prefelicit.tables.headers import find_column
    from prefelicit.tables.parts import split_rows

    if "by" not in flags:
        return {None: np.s_[:]}
    by = table.loc[rows, find_column(table, flags["by"], Setting("by"))]
    with naming_rows(by):
        return split_rows(by)


def _read(path: str, flags: Flags, method: str = "model") -> dict[Hashable, Matches | pd.DataFrame]:
    if flags.get("matrix"):
        return _sources(read_input(path, used=[]), flags, method)
    return _sources(_read_table(path, flags, **_columns(flags).reading()), flags, method)


def _sources(
    table: pd.DataFrame, flags: Flags, method: str
) -> dict[Hashable, Matches | pd.DataFrame]:
    """Return each part's comparisons, or a matrix whose cells favour their row's item."""
    from prefelicit.tables.headers import find_column
    from prefelicit.tables.match_columns import holds_matrix
    from prefelicit.tables.matches import read_matches, read_matrix_file
    from prefelicit.tables.matrix import holds_ratios

    as_ratios, favoured, named = method in RATIO_METHODS, flags.get("matrix"), _columns(flags)
    if not favoured and ("by" in flags or not holds_matrix(table, named)):
        if "n_judges" in flags:
            raise ValueError(_NOT_A_MATRIX)
        by = find_column(table, flags["by"], Setting("by")) if "by" in flags else None
        # Outcomes are read as a whole, since one part may not show what they mean.
        matches = read_matches(table, named, say, as_ratios=as_ratios, by=by)
        parts = _split(table, matches.X.index, flags)
        return {part: matches.take(rows) for part, rows in parts.items()}
    matrix = read_matrix_file(table, named)
    if not as_ratios and holds_ratios(matrix):
        raise ValueError(
            "This matrix holds ratios, as in the Analytic Hierarchy Process, and not counts of "
            "wins. Use --method ahp, or --method log-least-squares if pairs are missing."
        )
    if not favoured:
        say("Cells are read in favour of their row's item. For the reverse, add --matrix column.")
    return {None: matrix.T if favoured == "column" else matrix}


def _read_rankings(path: str, flags: Flags) -> dict[Hashable, pd.DataFrame]:
    from prefelicit.tables.matches import warn_of_unused_weights
    from prefelicit.tables.rankings import usable_entries

    if "n_judges" in flags:
        raise ValueError(_NOT_A_MATRIX)
    named, (query, item, rank) = _columns(flags), (flags[name] for name in _RANKING_FLAGS)
    labels = [query, item, *named.judge_headers]
    table = _read_table(path, flags, labels, [*labels, rank, named.weight, *named.side], named.gaps)
    table = usable_entries(table, query, item, rank, named, say)
    if not named.weight:
        warn_of_unused_weights(table, say)
    return {part: table.iloc[rows] for part, rows in _split(table, table.index, flags).items()}


def _describe(part: Hashable, model: PairedComparisonModel, is_ranking: bool) -> None:
    rated = f"Rated {len(model.items_):,} items"
    prior = "no prior" if model.prior is None else f"a prior of width {model.prior_width_:.3g}"
    if is_ranking:
        say_of(part, f"{rated} from rankings, with {prior}.")
    else:
        reason = f" {model.options_reason_}" if model.prior is None else ""
        say_of(part, f"{rated} with {model.n_options_} options and {prior}.{reason}")
    if (n_groups := model.groups_.max()) > 1:
        say_of(
            part, f"{n_groups:,} groups never met each other. Compare items only within a group."
        )
    if not (n_judges := model.n_judges_):
        return
    message = f"Standard errors allow for differences between the {n_judges:,} judges."
    if n_judges < _FEW_JUDGES:
        message += (
            " So few make the intervals wide; --judge none gives those for just these judges."
        )
    weights = model.judges()["weight"]
    if len(doubted := weights.index[weights < 0.5]):
        message += f" Unreliable judges count for under half ({len(doubted):,}): "
        message += f"{first_few(doubted, 8)}. See --show judges."
    elif (weights < 1).any():
        message += " They are weighed by reliability; see --show judges."
    say_of(part, message)


def _classical(
    part: Hashable, source: Matches | pd.DataFrame, method: str, n_judges: float | None
) -> pd.Series:
    import pandas as pd

    from prefelicit import scaling
    from prefelicit.tables.matches import Matches
    from prefelicit.tables.matrix import ratios_from_pairs

    matrix = source
    if isinstance(source, Matches) and source.ratio_header is not None:
        a, b = source.X.iloc[:, 0], source.X.iloc[:, 1]
        ratios = pd.Series(source.y, a.index, name=source.ratio_header)
        matrix = ratios_from_pairs(a, b, ratios, source.weights)
    elif isinstance(source, Matches):
        with naming_rows(source.X):
            matrix = scaling.dominance_matrix(source.X, source.y, source.weights, scale="signed")
        if method in RATIO_METHODS:
            matrix = scaling.ratio_matrix(matrix)
    settings = {"n": n_judges} if method == "krus-kennedy" else {}
    values = getattr(scaling, method.replace("-", "_"))(matrix, **settings)
    if method == "ahp":
        say_of(part, f"Consistency ratio: {scaling.consistency_ratio(matrix):.3f}.")
    if method == "case-v" and len(values) > 2:
        try:
            test = scaling.mosteller_test(matrix, n_judges)
            say_of(
                part,
                f"Mosteller's test: χ² = {test.statistic:.2f}, df {test.df}, p {test.pvalue:.3g}.",
            )
        except ValueError:
            say_of(part, "Mosteller's test of fit needs --n-judges.")
    return values
