"""The layouts that `prefelicit rate` reads: outcomes, winners, scores, or a matrix."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.cli.inputs import read_input
from prefelicit.cli.output import say
from prefelicit.files import find_column, match_columns
from prefelicit.scaling.layout import as_matrix, is_matrix
from prefelicit.tables.outcomes import ANSWER_WORDS, as_grades
from prefelicit.tables.wording import first_few

_PAIRS = [
    ("a", "b"),
    ("left", "right"),
    ("model_a", "model_b"),
    ("item_a", "item_b"),
    ("option_a", "option_b"),
]
_OUTCOMES = ["outcome", "winner", "result"]
_USUAL = [*(name for pair in _PAIRS for name in pair), *_OUTCOMES, "loser"]
_LABELS = ("a", "b", "outcome", "winner", "loser", "judge")
_NUMBERS = ("score_a", "score_b", "weight")
# Each flag, the flags that it needs, and those that it rules out.
_RULES = {
    "a": (["b"], ["loser"]),
    "b": (["a"], []),
    "loser": (["winner"], ["outcome", "score_a", "options", "scale"]),
    "winner": ([], ["outcome", "score_a"]),
    "score_a": (["score_b"], ["outcome", "options", "scale"]),
    "score_b": (["score_a"], []),
    "margin": (["score_a"], []),
    "options": ([], ["scale"]),
    "matrix": ([], [*_LABELS, *_NUMBERS, "side", "options", "scale"]),
}


@dataclass(frozen=True)
class Rows:
    X: pd.DataFrame
    y: np.ndarray
    weights: pd.Series | np.ndarray | None = None
    judges: pd.Series | None = None


def read_rate_input(path: str, flags: dict[str, Any]) -> Rows | pd.DataFrame:
    """Return comparison rows, or a matrix whose cells favour their row's item."""
    _check_flags(flags)
    labels = [flags[name] for name in _LABELS]
    numbers = [*(flags[name] for name in _NUMBERS), *flags["side"]]
    usual = [] if flags["matrix"] else [name for name in _USUAL if name not in numbers]
    table = read_input(path, text=[*labels, *usual], used=[*labels, *numbers])
    named = any(flags[name] for name in flags if name != "matrix")
    if flags["matrix"]:
        return as_matrix(table).T if flags["matrix"] == "column" else as_matrix(table)
    has_outcomes = {*_OUTCOMES, "loser"} & set(match_columns(table, _USUAL).columns)
    if not named and not has_outcomes and is_matrix(table):
        say("Cells are read in favour of their row's item. For the reverse, add --matrix column.")
        return as_matrix(table)

    def column(flag: str, name: str | None = None) -> Any:
        name = name or flags[flag]
        return name and table[find_column(table, name, _spelled(flag))]

    flags = _with_usual_names(table, flags)
    if _is_answer_file(table, flags):
        table = table.dropna(subset="outcome")  # skipped questions
        flags = flags | {"options": ",".join(ANSWER_WORDS.values())}
    if flags["loser"]:
        a, b, y = column("winner"), column("loser"), np.ones(len(table))
    else:
        a, b = column("a"), column("b")
        if flags["score_a"]:
            y = _from_scores(column("score_a"), column("score_b"), flags["margin"])
        else:
            options = flags["options"] and flags["options"].split(",")
            outcomes = column("outcome" if flags["outcome"] else "winner")
            y = as_grades(outcomes, a, b, options=options, scale=flags["scale"] or "auto")
        counts = [f"{(np.sign(y) == sign).sum():,}" for sign in (1, -1, 0)]
        say(f"Rows won by {a.name}: {counts[0]}; by {b.name}: {counts[1]}; tied: {counts[2]}.")
    if not flags["weight"]:
        for name in match_columns(table, ["count", "weight"]).columns:
            if name in ("count", "weight"):
                say(f"Warning: each row counts once. To use {name!r}, add --weight {name}.")
    X = pd.concat([a, b, *(column("side", name) for name in flags["side"])], axis=1)
    weights = _numbers(column("weight")) if flags["weight"] else None
    return Rows(X, y, weights, column("judge"))


@contextmanager
def naming_flags() -> Iterator[None]:
    """Turn the advice in a scale's error from Python's names to the command's."""
    try:
        yield
    except ValueError as error:
        message = str(error).replace("give n,", "give --n-judges,")
        message = message.replace("use ratio_matrix first", "use another --method")
        message = re.sub(
            r"Use ([\w, ]+\.)$",
            lambda advice: "Use --method " + advice[1].replace("_", "-"),
            message.replace("PairedComparisonModel", "model"),
        )
        raise ValueError(message) from error


def _check_flags(flags: dict[str, Any]) -> None:
    for name, (needed, barred) in _RULES.items():
        if not flags[name]:
            continue
        for other in needed:
            if not flags[other]:
                raise ValueError(f"{_spelled(name)} needs {_spelled(other)}.")
        for other in barred:
            if flags[other]:
                raise ValueError(f"{_spelled(name)} cannot be used with {_spelled(other)}.")


def _with_usual_names(table: pd.DataFrame, flags: dict[str, Any]) -> dict[str, Any]:
    """Fill in the columns that no flag names, where only one reading is possible."""
    if flags["loser"]:
        return flags
    headers = set(match_columns(table, _USUAL).columns)
    flags = dict(flags)
    pairs = [pair for pair in _PAIRS if set(pair) <= headers]
    outcomes = [name for name in _OUTCOMES if name in headers]
    told = flags["outcome"] or flags["score_a"]
    if not flags["a"] and len(pairs) == 1:
        flags["a"], flags["b"] = pairs[0]
    elif not flags["a"] and not told and "loser" in headers and outcomes == ["winner"]:
        return flags | {"winner": flags["winner"] or "winner", "loser": "loser"}
    if not told and not flags["winner"] and len(outcomes) == 1:
        flags["outcome"] = outcomes[0]
    if not flags["a"] or not (flags["outcome"] or flags["winner"] or flags["score_a"]):
        shown = first_few(table.columns, 12)
        raise ValueError(
            "Name the columns with --a, --b and --outcome (or --score-a and --score-b), or with "
            f"--winner and --loser; a matrix must be square. The columns are: {shown}."
        )
    return flags


def _numbers(column: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    if not np.isfinite(numbers).all():
        row = np.isfinite(numbers).idxmin()
        raise ValueError(f"A number is missing in row {row} of {column.name!r}.")
    return numbers


def _is_answer_file(table: pd.DataFrame, flags: dict[str, Any]) -> bool:
    """Whether the flags name the columns of a file that `prefelicit ask` wrote."""
    names = [flags[name] for name in ("outcome", "a", "b")]
    if names != ["outcome", "option_a", "option_b"] or flags["options"] or flags["scale"]:
        return False
    return "outcome" in table and table["outcome"].dropna().isin(ANSWER_WORDS.values()).all()


def _from_scores(a: pd.Series, b: pd.Series, margins: tuple[float, ...]) -> np.ndarray:
    lead = (_numbers(a) - _numbers(b)).to_numpy()
    # Rounding keeps 0.3 - 0.1 from falling short of a margin of 0.2.
    return np.sign(lead) * (1 + np.searchsorted(sorted(margins), np.abs(lead).round(10), "right"))


def _spelled(flag: str) -> str:
    return "--" + flag.replace("_", "-")
