"""The one entrance for tables: any data frame, records or an array to a pandas DataFrame."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import check_array

from prefelicit.tables.errors import InputError, MissingColumnError
from prefelicit.tables.twin_order import ADVICE


def as_pandas(X: Any) -> Any:
    """Return another library's data frame, such as polars', as pandas'. Anything else stays."""
    if isinstance(X, pd.DataFrame | np.ndarray):
        return X
    if isinstance(X, pa.RecordBatch):
        return X.to_pandas()
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    return frame.to_pandas() if isinstance(frame, nw.DataFrame) else X


def pair_table(X: Any, suffixes: Sequence[str], user: str | None = None) -> pd.DataFrame:
    """Return X as a table. An array holds a's features, then b's, and they are named x0, x1..."""
    X = as_pandas(X)
    if has_names(X):
        return _checked(X)
    if user is not None:
        raise MissingColumnError(f"An array has no column {user!r}. {ADVICE}.", column=user)
    values = _as_matrix(X)
    half, odd = divmod(values.shape[1], 2)
    if odd:
        raise ValueError(
            f"An array holds a's features, then b's, but X has an odd number of columns "
            f"({values.shape[1]} feature(s)). {ADVICE}, which can hold context."
        )
    names = [f"x{index}{suffix}" for suffix in suffixes for index in range(half)]
    return pd.DataFrame(values, columns=names, copy=False)


def named_table(X: Any, names: Sequence[str], owner: str) -> pd.DataFrame:
    """Return X as a table, giving an array the column names that a fitted model knows."""
    X = _from_records(as_pandas(X))
    if has_names(X):
        return _checked(X)
    values = _as_matrix(X)
    if values.shape[1] != len(names):
        raise ValueError(
            f"X has {values.shape[1]} features, but {owner} is expecting {len(names)} features "
            "as input."
        )
    return pd.DataFrame(values, columns=list(names), copy=False)


def with_columns(table: pd.DataFrame, **columns: Any) -> pd.DataFrame:
    """As `DataFrame.assign`, in a third of its time where the columns are new."""
    if any(name in table for name in columns):
        return table.assign(**columns)
    added = pd.DataFrame(dict(enumerate(columns.values())), table.index, copy=False)
    joined = pd.concat([table, added], axis=1, ignore_index=True)
    joined.columns = _header_index(*table.columns.tolist(), *columns).view()
    return joined


def has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and any(isinstance(name, str) for name in X.columns.tolist())


def refuse_repeated_headers(table: pd.DataFrame) -> None:
    if not table.columns.is_unique:
        header = table.columns[table.columns.duplicated()][0]
        raise InputError(f"Column {header!r} appears twice.", column=header)


@lru_cache(maxsize=16)
def _header_index(*headers: str) -> pd.Index:
    """Building an Index of text takes longer than the rest of joining two small tables."""
    return pd.Index(headers)


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    if not len(table):
        raise ValueError("The table is empty: it has column names but no rows.")
    refuse_repeated_headers(table)
    if table.columns.inferred_type != "string":
        table = table.rename(columns=str)
    converted = {
        table.columns[place]: column
        for place, dtype in enumerate(table.dtypes.tolist())
        if isinstance(dtype, np.dtypes.ObjectDType | pd.ArrowDtype)
        and (column := _in_pandas_type(table.iloc[:, place])) is not None
    }
    return table.assign(**converted) if converted else table


def _in_pandas_type(column: pd.Series) -> Any:
    """Return Arrow's or Python's dates, durations and dictionaries as pandas' own, else None."""
    if isinstance(column.dtype, pd.ArrowDtype):
        kind = column.dtype.pyarrow_dtype
        if pa.types.is_dictionary(kind) or column.dtype.kind in "mM":
            return pa.array(column).to_pandas(date_as_object=False).array
        return None
    held = pd.api.types.infer_dtype(column)
    if held in ("date", "datetime"):
        return pd.to_datetime(column, utc=column.dropna().map(_has_zone).any()).array
    return pd.to_timedelta(column).array if held == "timedelta" else None


def _has_zone(moment: Any) -> bool:
    return getattr(moment, "tzinfo", None) is not None


def _from_records(X: Any) -> Any:
    """Return one named row, a list of such rows or a dict of columns as a table."""
    if isinstance(X, pd.Series) and X.index.inferred_type == "string":
        X = X.to_dict()
    if isinstance(X, Mapping):
        return pd.DataFrame(X if any(map(np.ndim, X.values())) else [X])
    return pd.DataFrame(X) if isinstance(X, list) and X and isinstance(X[0], Mapping) else X


def _as_matrix(X: Any) -> np.ndarray:
    return check_array(X, dtype=np.float64, ensure_all_finite=False, input_name="X")
