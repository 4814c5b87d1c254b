"""A store's answers as a training log, alone or after a log from a file."""

import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints
from prefelicit.preference import PreferenceClassifier
from prefelicit.preference.changes import UNDATED, follow_changes
from prefelicit.service.answers import Answer, Cells, text_key, user_name
from prefelicit.service.fields import LABEL
from prefelicit.service.store import Store
from prefelicit.tables.choices import pair_slates
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.encoding import UNSEEN, Variable, find_levels
from prefelicit.tables.errors import InputError, Setting, Tell
from prefelicit.tables.headers import header_key, match_columns
from prefelicit.tables.ids import encode_ids, read_ids
from prefelicit.tables.log_columns import LogColumns
from prefelicit.tables.logs import TrainingLog, read_log
from prefelicit.tables.slates import Slates, read_slates
from prefelicit.tables.times import holds_times

# No feature is likely to have these names.
_USER, _QUERY, _CHOSEN = "(user)", "(query)", "(chosen)"
_WEIGHT, _SIZE, _TIME = "(weight)", "(size)", "(time)"
_ANSWERS_AT_ONCE = 10_000
_SIDES = ("_a", "_b")

Converter = Callable[[pd.Series], pd.Series]


@dataclass(frozen=True)
class StoredLog:
    """A log, and the digests of the answers and the numbers of the erasures that went into it."""

    log: TrainingLog
    trained_on: Ints
    first_stored: int  # the comparisons before this one come from a file

    def mark(self, model: PreferenceClassifier) -> None:
        """Record in a model fitted on this log what a service must not apply to it again.

        As the service will not replay those answers, changes of taste are followed here.
        """
        model.trained_on_ = self.trained_on
        moments = self.log.pair_queries.copy()
        moments[: self.first_stored] = UNDATED
        follow_changes(model, self.log.comparisons, moments)


def read_store(store: Store, log: TrainingLog | None, named: LogColumns, tell: Tell) -> StoredLog:
    """Return the stored answers, after the rows of `log` whose users were never erased."""
    # Erasures come first: one that follows is then not recorded, and so still binds the model.
    erasures = store.erasures()
    features = None if log is None else [name for name in log.names if name != log.position]
    has_ties = log is not None and log.comparisons.scale.ties
    table, digests = _answer_table(store.answers(), features, has_ties)
    tell(f"Read {len(digests):,} answer{'s' * (len(digests) != 1)} from {store.database.name}.")
    if log is None:
        log, first_stored = _alone(table, named, tell), 0
    else:
        log = _without_erased(log, erasures, tell)
        first_stored = len(log.comparisons)
        log = _joined(log, table, named.max_pairs) if digests else log
    trained_on = np.sort(np.array([*digests, *erasures.values()], dtype=np.int64))
    return StoredLog(log, trained_on, first_stored)


def _answer_table(
    answers: Iterator[Answer], features: list[str] | None, has_ties: bool
) -> tuple[pd.DataFrame, list[int]]:
    """Return one row an option, and the digests, of the answers that hold some feature."""
    wanted = None if features is None else set(map(header_key, features))
    tables: list[pd.DataFrame] = []
    digests: list[int] = []
    while page := list(islice(answers, _ANSWERS_AT_ONCE)):
        rows: list[Cells] = []
        for answer in page:
            keys = set() if answer.is_skipped else set().union(*answer.options) - {LABEL}
            if keys and (wanted is None or not wanted.isdisjoint(map(header_key, keys))):
                rows += _rows(answer, 2 * len(digests), has_ties)
                digests.append(answer.digest())
        if rows:
            tables.append(pd.DataFrame(rows))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(), digests


def _rows(answer: Answer, query: int, has_ties: bool) -> Iterator[Cells]:
    """As in `update`, a tie that the scale lacks is half a win for each side."""
    size = 1 if answer.grade is None else abs(answer.grade)
    winners = [answer.chosen if answer.grade is None else int(answer.grade < 0)]
    if size == 0 and not has_ties:
        size, winners = 1, [0, 1]
    shared = {_USER: answer.user, _WEIGHT: 1 / len(winners), _SIZE: size, _TIME: answer.time}
    for own_query, winner in enumerate(winners, start=query):
        for place, cells in enumerate(answer.options):
            yield shared | {_QUERY: own_query, _CHOSEN: place == winner} | cells | answer.context


def _alone(table: pd.DataFrame, named: LogColumns, tell: Tell) -> TrainingLog:
    if table.empty:
        raise InputError("The store holds no answers to train on. Name a log as well.")
    if named.time:
        raise InputError(Setting("time"), " names a column of a log, and no log was given.")
    names = {_USER: named.user or "user", _QUERY: "query", _CHOSEN: "chosen"}
    weight = _WEIGHT if (table[_WEIGHT] != 1).any() else None
    unused = [_SIZE, _TIME, LABEL, *([] if weight else [_WEIGHT])]
    table = table.drop(columns=unused, errors="ignore").rename(columns=names).infer_objects()
    roles = replace(named, user=names[_USER], query="query", chosen="chosen", weight=weight)
    return read_log(table, roles, tell)


def _without_erased(log: TrainingLog, erased: Collection[bytes], tell: Tell) -> TrainingLog:
    codes, ids = log.comparisons.user_codes()
    gone = [text_key(text) in erased or text_key(user_name(text)) in erased for text in ids]
    if not any(gone):
        return log
    tell(f"Left out the log's rows of {sum(gone):,} erased user{'s' * (sum(gone) > 1)}.")
    kept = np.flatnonzero(~np.array([*gone, False])[codes])
    return replace(log, comparisons=log.comparisons.take(kept), pair_queries=log.pair_queries[kept])


def _joined(log: TrainingLog, table: pd.DataFrame, max_pairs: int) -> TrainingLog:
    old, X = log.comparisons, log.comparisons.options
    own = [_USER, _QUERY, _CHOSEN, _WEIGHT, _SIZE, _TIME]
    table = match_columns(table, log.names).reindex(columns=[*own, *log.names])
    headers = {
        name: [name] if name in X else [name + side for side in _SIDES] for name in log.names
    }
    converters = {name: _converter([X[each] for each in headers[name]]) for name in log.names}
    table = table.assign(**{name: convert(table[name]) for name, convert in converters.items()})
    if log.user:
        headers[log.user], converters[log.user] = [log.user], _user_converter(old)
        table[log.user] = converters[log.user](table[_USER])
    slates = read_slates(table, _QUERY, _CHOSEN, available=False, weight=_WEIGHT)
    new, signs, winners = pair_slates(slates, list(converters), max_pairs)

    columns = {
        header: _stacked(converters[name](X[header]), new[name + side])
        for name in converters
        for header, side in zip(headers[name], _SIDES, strict=False)
    }
    queries = old.query_codes(old.user_codes()[0])
    first_new = 1 + max(queries.max(initial=0), log.pair_queries.max(initial=0))
    if log.slates:
        first_new = max(first_new, 1 + log.slates.queries.max())
    new_queries = first_new + slates.queries
    both = pd.DataFrame(columns)[list(X)].set_axis(np.r_[queries, new_queries[winners]])
    # Grades take the log's own sizes, as they would in `update`.
    levels = old.scale.levels(table[_SIZE].to_numpy(float)[winners])
    y = np.r_[old.grades, signs * np.r_[0, old.scale.sizes][levels]]
    weights = np.ones(len(old)) if old.weights is None else old.weights
    weights = np.r_[weights, table[_WEIGHT].to_numpy()[winners]]
    data = Comparisons.of(both, log.user)
    if old.time is not None:
        data = replace(data, time=_times(old.time, table[_TIME].take(winners)).set_axis(both.index))
    return replace(
        log,
        comparisons=data.answered(y, None if (weights == 1).all() else weights, scale="signed"),
        slates=log.slates and _both_slates(log.slates, slates, new_queries, converters),
        pair_queries=np.r_[log.pair_queries, new_queries[winners]],
    )


def _both_slates(
    old: Slates, new: Slates, new_queries: Ints, converters: dict[str, Converter]
) -> Slates:
    rows = {
        name: _stacked(read(old.rows[name]), new.rows[name]) for name, read in converters.items()
    }
    queries, gains = np.r_[old.queries, new_queries], np.r_[old.gains, new.gains]
    return replace(old, rows=pd.DataFrame(rows), queries=queries, gains=gains, weights=None)


def _converter(sides: list[pd.Series]) -> Converter:
    """Return what puts a log's values and stored ones in one type, as a model would read them."""
    if any(isinstance(side.dtype, pd.CategoricalDtype) for side in sides):
        levels = sorted({text for side in sides for text in encode_ids(side)[1]})

        def labels(column: pd.Series) -> pd.Series:
            codes, texts = encode_ids(column)
            found = zip(texts, find_levels(texts, levels), strict=True)
            return _spelled(column, codes, [t if at == UNSEEN else levels[at] for t, at in found])

        return labels
    times = any(side.dtype.kind == "m" or holds_times(side) for side in sides)
    dates = any(side.dtype.kind == "M" for side in sides)
    variable = Variable("", False, reads_times=times, reads_dates=dates)

    def numbers(column: pd.Series) -> pd.Series:
        values = pd.Series(_numbers(variable, column), column.index)
        if dates:
            return pd.to_datetime(values, unit="s", utc=True)
        return pd.to_timedelta(values, unit="min") if times else values

    return numbers


def _numbers(variable: Variable, column: pd.Series) -> Floats:
    """A model that ignored a column let any text into it, and nobody can mend a stored answer."""
    with suppress(ValueError):
        if not np.isinf(numbers := variable.numbers(column)).any():
            return numbers
    codes, distinct = pd.factorize(column)
    known = np.full(len(distinct) + 1, np.nan)
    for code, value in enumerate(distinct):
        with suppress(ValueError):
            (known[code],) = variable.numbers(pd.Series([value]))
    numbers = np.where(np.isfinite(known), known, np.nan)[codes]
    if count := int((np.isnan(numbers) & (codes >= 0)).sum()):
        message = f"Stored values of {column.name!r} that are no numbers count as gaps ({count:,})."
        warnings.warn(message, stacklevel=2)
    return numbers


def _user_converter(data: Comparisons) -> Converter:
    known = np.array(data.user_codes()[1], dtype=str)
    return lambda column: _spelled(column, *read_ids(column, known))


def _spelled(column: pd.Series, codes: Ints, texts: list[str]) -> pd.Series:
    return pd.Series(np.array([*texts, None], dtype=object)[codes], column.index, object)


def _stacked(old: pd.Series, new: pd.Series) -> pd.Series:
    both = pd.concat([old, new], ignore_index=True)
    return both.astype("category") if both.dtype == object else both


def _times(old: pd.Series, new: pd.Series) -> pd.Series:
    """Where a log counts time in numbers, the stored answers come after all of it."""
    moments = pd.to_datetime(new, format="ISO8601", utc=True)
    return _stacked(old, moments if old.dtype.kind == "M" else old.max() + moments.rank())
