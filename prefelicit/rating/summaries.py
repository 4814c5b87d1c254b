"""The tables that a fitted `PairedComparisonModel` gives: what a paper reports."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special
from sklearn.utils.validation import check_is_fitted

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.links import LINKS
from prefelicit.core.ranks import rank_in_groups
from prefelicit.rating.deviance import DevianceTest, deviance_test
from prefelicit.rating.posterior import Posterior
from prefelicit.rating.reliability import Judges
from prefelicit.tables.errors import InputError, Setting
from prefelicit.tables.ids import id_text
from prefelicit.tables.rankings import Rankings
from prefelicit.tables.tally import Tally
from prefelicit.tables.wording import first_few

# The lead, in each unit, of an item that is preferred 75% of the time.
_UNITS = {"jod": 1.0, "elo": 400 * np.log10(3)}
_MOST_CROSSED_ITEMS = 2_000
_RANK_CELLS, _FEWEST_DRAWS, _MOST_DRAWS = 10_000_000, 200, 2_000


class RatingSummaries:
    """Reads a fit. `level` is that of the intervals; `unit` is "elo", "jod" or the link's own."""

    items_: np.ndarray
    strengths_: Floats
    groups_: Ints
    prior_width_: float
    n_features_in_: int
    _data: Tally | Rankings
    _link: str
    _judges: Judges | None
    _posterior: Posterior

    def leaderboard(
        self,
        level: float = 0.95,
        *,
        reference: Hashable = None,
        unit: str | None = None,
        rank_intervals: bool = False,
    ) -> pd.DataFrame:
        """Return strength, se, low, high, rank and group, indexed by item, best first.

        Strengths are measured from their group's mean or, in its group, from the `reference` item.
        Ranks are within a group: groups were never compared with each other. `rank_intervals` adds
        rank_low and rank_high, the best and the worst rank that an item plausibly has.
        """
        check_is_fitted(self)
        strengths, size = self.strengths_.copy(), self._size(unit)
        errors = self._posterior.errors[: len(strengths)].copy()
        if reference is not None:
            (zero,) = self._places([reference])
            linked = np.flatnonzero(self.groups_ == self.groups_[zero])
            strengths[linked] -= strengths[zero]
            errors[linked] = self._posterior.difference_errors(linked, np.full(len(linked), zero))
        ranks = rank_in_groups(self.strengths_, self.groups_)
        columns: dict[str, np.ndarray] = {"strength": size * strengths}
        columns |= self._interval(size * strengths, size * errors, level)
        columns |= {"rank": ranks} | (self._rank_intervals(ranks, level) if rank_intervals else {})
        table = pd.DataFrame(columns | {"group": self.groups_}, pd.Index(self.items_, name="item"))
        return table.iloc[np.lexsort((ranks, self.groups_))]

    def differences(
        self, pairs: Any = None, level: float = 0.95, *, unit: str | None = None
    ) -> pd.DataFrame:
        """Return a's strength less b's: difference, se, low, high and p_value, indexed by (a, b).

        `pairs` has a row (a, b) for each. By default it is every linked pair, the better first. The
        p-value is two-sided, and not adjusted for the number of pairs.
        """
        check_is_fitted(self)
        if pairs is None:
            order = self._crossed(None)
            a, b = order[np.array(np.triu_indices(len(order), 1))]
            linked = self.groups_[a] == self.groups_[b]
            a, b = a[linked], b[linked]
        else:
            ids = np.array(pairs, dtype=object)
            if ids.ndim != 2 or ids.shape[1] != 2 or not len(ids):
                raise ValueError(f"pairs must have rows of two items, not the shape {ids.shape}.")
            a, b = self._places(ids.ravel().tolist()).reshape(-1, 2).T
            for x, y in ids[self.groups_[a] != self.groups_[b]][:1]:
                raise ValueError(f"No chain of comparisons links {x!r} with {y!r}.")
        leads = self._size(unit) * (self.strengths_[a] - self.strengths_[b])
        errors = self._size(unit) * self._posterior.difference_errors(a, b)
        ratios = np.abs(leads) / np.maximum(errors, np.finfo(float).eps)
        columns = {"difference": leads, **self._interval(leads, errors, level)}
        columns["p_value"] = 2 * special.stdtr(self._freedom, -ratios)
        index = pd.MultiIndex.from_arrays([self.items_[a], self.items_[b]], names=["a", "b"])
        return pd.DataFrame(columns, index)

    def wins(self, items: Sequence[Hashable] | None = None) -> pd.DataFrame:
        """Return how often each row's item beat each column's, best first. A tie is half each."""
        check_is_fitted(self)
        order = self._crossed(items)
        rows = self._data.pairs()[2] if isinstance(self._data, Rankings) else self._data
        halves = rows.weights * (rows.levels == 0) / 2
        cells = np.r_[rows.first, rows.second], np.r_[rows.second, rows.first]
        counts = sparse.csr_array(
            (np.r_[rows.weights - halves, halves], cells), shape=(len(self.items_),) * 2
        )
        names = pd.Index(self.items_[order], name="item")
        return pd.DataFrame(counts[order][:, order].toarray(), names, names.rename(None))

    def scale_reliability(self) -> float:
        """Return the scale separation reliability: the share of the spread that is not error."""
        check_is_fitted(self)
        n = len(self.items_)
        spread = float(self.strengths_ @ self.strengths_)
        error = float((self._posterior.errors[:n] ** 2).sum())
        # A prior has already shrunk the error out of the strengths' spread.
        total = spread + error if np.isfinite(self.prior_width_) else spread
        return 1 - error / total if total > error else 0.0

    def deviance_test(self) -> DevianceTest:
        """Test the model against one that gives every pair its own probabilities.

        A small `pvalue` says that no one scale explains the comparisons, as when they form cycles.
        It is NaN for rankings, and where too few pairs met twice.
        """
        check_is_fitted(self)
        return deviance_test(self._posterior)

    def coef_table(self, level: float = 0.95, *, unit: str | None = None) -> pd.DataFrame:
        """Return estimate, se, low and high for side effects, advantage and positive thresholds."""
        check_is_fitted(self)
        effects, thresholds = self._posterior.effects, self._posterior.thresholds
        errors = self._posterior.errors[len(self.items_) :] * self._size(unit)
        columns = getattr(self, "feature_names_in_", [f"x{k}" for k in range(self.n_features_in_)])
        names = [*map(str, columns[2:]), "advantage"][: len(effects)]
        names += [f"threshold {k + 1}" for k in range(len(thresholds))]
        estimates = np.concatenate([effects, thresholds]) * self._size(unit)
        return pd.DataFrame(
            {"estimate": estimates, **self._interval(estimates, errors, level)},
            index=pd.Index(names, name="term"),
        )

    def judges(self) -> pd.DataFrame:
        """Return the judges, least reliable first.

        reliability, se : 1 follows the scale as a typical judge does, 0 is random, -1 is reversed.
        weight : what each of the judge's answers counted for, from 0 to 1.
        agreement : the share of decisive answers that side with the other judges' scale.
        bias, bias_se : the share of those answers for side a, less what the items explain.
        n_answers : comparisons or rankings, with their `sample_weight`.
        """
        check_is_fitted(self)
        if self._judges is None:
            advice = "Name the column of two or more judges with ", Setting("judge"), "."
            raise InputError("This fit knows no judges. ", *advice)
        return self._judges.table()

    @property
    def n_judges_(self) -> int:
        judges = self._data.judges
        return 0 if judges is None else int(judges.max()) + 1

    @property
    def _freedom(self) -> float:
        """The degrees of freedom of Student's t. A judge who was left out adds none."""
        if self._judges is not None:
            return max(self._judges.weight.sum() - 1, 1)
        return self.n_judges_ - 1 if self.n_judges_ else np.inf

    def _reach(self, level: float) -> float:
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
        upper = (1 + level) / 2
        return special.stdtrit(self._freedom, upper) if self.n_judges_ else special.ndtri(upper)

    def _interval(self, estimates: Floats, errors: Floats, level: float) -> dict[str, Floats]:
        reach = self._reach(level) * errors
        return {"se": errors, "low": estimates - reach, "high": estimates + reach}

    def _rank_intervals(self, ranks: Ints, level: float) -> dict[str, Ints]:
        """Return quantiles of the ranks, over draws of the strengths from their intervals."""
        n, tail = len(ranks), (1 - level) / 2
        count = int(np.clip(_RANK_CELLS // n, _FEWEST_DRAWS, _MOST_DRAWS))
        spreads = self._posterior.errors[:n] * self._reach(level) / special.ndtri(1 - tail)
        draws = self.strengths_ + spreads * self._posterior.standard_draws(count)
        drawn = [rank_in_groups(draw, self.groups_) for draw in draws]
        low, high = np.quantile(drawn, [tail, 1 - tail], axis=0, method="inverted_cdf")
        return {"rank_low": np.minimum(low, ranks), "rank_high": np.maximum(high, ranks)}

    def _size(self, unit: str | None) -> float:
        """Return the size of the link's unit in this one."""
        if unit is None:
            return 1.0
        if str(unit).lower() not in _UNITS:
            raise ValueError(f"unit must be 'elo', 'jod' or None, not {unit!r}.")
        return float(_UNITS[unit.lower()] / LINKS[self._link].quantile(np.array(0.75)))

    def _places(self, items: Sequence[Hashable]) -> Ints:
        places = pd.Index(self.items_.astype(str)).get_indexer([*map(id_text, items)])
        if places.min(initial=0) < 0:
            unknown = items[int(places.argmin())]
            raise InputError(f"There is no item {unknown!r} among {first_few(self.items_, 8)}.")
        return places

    def _crossed(self, items: Sequence[Hashable] | None) -> Ints:
        """Return the items of a table with a cell for each pair: by default all, best first."""
        if items is not None:
            return self._places(list(items))
        if (n := len(self.items_)) > _MOST_CROSSED_ITEMS:
            raise ValueError(
                f"A table of all pairs takes {_MOST_CROSSED_ITEMS:,} items, and there are {n:,}."
            )
        return np.lexsort((rank_in_groups(self.strengths_, self.groups_), self.groups_))
