"""The transformer that turns a comparison into a difference of lifted options."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from prefelicit.tables.frames import as_pandas, has_names, named_table, pair_table
from prefelicit.tables.headers import take_columns
from prefelicit.tables.pairs import PairLayout
from prefelicit.tables.twin_order import refuse_misplaced_twins


class PairDifference(TransformerMixin, BaseEstimator):
    """Map each comparison to transformer(a) - transformer(b).

    The transformer is fitted once, on the options of both sides, so swapping a and b negates
    the output exactly. It sees a table with unsuffixed column names.

    Parameters
    ----------
    transformer : transformer or None
        None subtracts the features as they are.
    suffixes : pair of str
        The endings of a's and of b's columns.
    context : sequence of str
        Context columns to show the transformer too, for interactions. Others are left out.

    Examples
    --------
    >>> X = pd.DataFrame({"time_a": [30, 20], "time_b": [25, 40], "user": ["u1", "u2"]})
    >>> PairDifference().set_output(transform="pandas").fit_transform(X)
       time
    0   5.0
    1 -20.0
    """

    def __init__(
        self,
        transformer: Any = None,
        *,
        suffixes: Sequence[str] = ("_a", "_b"),
        context: Sequence[str] = (),
    ) -> None:
        self.transformer = transformer
        self.suffixes = suffixes
        self.context = context

    def fit(self, X: Any, y: Any = None) -> Self:
        table = pair_table(X, self.suffixes)
        validate_data(self, X, skip_check_array=True)
        if y is not None and not has_names(as_pandas(X)):
            # Any coding of the answers will do, since only their order is used.
            order = pd.factorize(np.asarray(y).ravel(), sort=True)[0]
            if len(order) == len(table):
                refuse_misplaced_twins(table.to_numpy(), order - order.max() / 2)
        self.columns_ = list(table.columns)
        self.layout_ = PairLayout.find(table, self.suffixes)
        self.inputs_ = list(dict.fromkeys([*self.layout_.features, *self.context]))
        self.transformer_ = None
        if self.transformer is not None:
            options = pd.concat([self._side(table, 0), self._side(table, 1)], ignore_index=True)
            self.transformer_ = clone(self.transformer).fit(options)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        table = named_table(X, self.columns_, type(self).__name__)
        return self._lift(self._side(table, 0)) - self._lift(self._side(table, 1))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        if self.transformer_ is None:
            return np.array(self.inputs_, dtype=object)
        return self.transformer_.get_feature_names_out(self.inputs_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = self.transformer
        tags.input_tags.allow_nan = inner is None or get_tags(inner).input_tags.allow_nan
        return tags

    def _side(self, table: pd.DataFrame, side: int) -> pd.DataFrame:
        columns = take_columns(table, self.layout_.sources(self.inputs_, side))
        return pd.DataFrame(
            {name: column.array for name, column in zip(self.inputs_, columns, strict=True)}
        )

    def _lift(self, options: pd.DataFrame) -> Any:
        lifted = options if self.transformer_ is None else self.transformer_.transform(options)
        # Floats, because unsigned integers would wrap round and booleans do not subtract.
        return lifted.astype(float) if hasattr(lifted, "tocsr") else np.asarray(lifted, float)
