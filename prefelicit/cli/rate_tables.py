"""The tables that `prefelicit rate` prints and writes."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from prefelicit.cli.output import print_table, say

if TYPE_CHECKING:
    import pandas as pd

    from prefelicit.rating import PairedComparisonModel


@dataclass(frozen=True)
class TableChoice:
    """The flags that choose a table of a fitted model, and its form."""

    show: str
    level: float
    reference: str | None
    unit: str | None
    rank_intervals: bool

    def tables(
        self, models: Mapping[Hashable, PairedComparisonModel]
    ) -> dict[Hashable, pd.DataFrame]:
        """Return each part's table. Any side effects are printed as a message."""
        from prefelicit.tables.parts import naming_part

        tables, terms = {}, {}
        for part, model in models.items():
            with naming_part(part):
                tables[part] = self._table(model)
            if len(model.coef_) or model.advantage:
                terms[part] = model.coef_table(self.level, unit=self.unit)
        if terms:
            print_table(stacked(terms, None if None in terms else "part"), err=True)
        return tables

    def _table(self, model: PairedComparisonModel) -> pd.DataFrame:
        import pandas as pd

        if self.show == "judges":
            return model.judges()
        if self.show == "wins":
            return model.wins().rename(columns=str)
        if self.show == "fit":
            deviance, df, p_value = model.deviance_test()
            figures = {"reliability": model.scale_reliability(), "deviance": deviance, "df": df}
            counts = {"n_items": len(model.items_), "n_judges": model.n_judges_}
            return pd.DataFrame([counts | figures | {"p_value": p_value}])
        if self.show == "differences" and self.reference is None:
            return model.differences(level=self.level, unit=self.unit)
        board = model.leaderboard(
            self.level, reference=self.reference, unit=self.unit, rank_intervals=self.rank_intervals
        )
        if self.show == "items":
            return board
        groups = board["group"].rename(index=str)
        others = groups.index[groups == groups[self.reference]].drop(self.reference)
        pairs = [(item, self.reference) for item in others]
        return model.differences(pairs, self.level, unit=self.unit)


def stacked(tables: Mapping[Hashable, pd.DataFrame], by: str | None) -> pd.DataFrame:
    """Return the parts' tables as one, with their indexes as columns, after a column `by`."""
    import pandas as pd

    flat = {}
    for part, table in tables.items():
        named = any(table.index.names)
        flat[part] = table.reset_index(drop=not named, allow_duplicates=True)
    if by is None:
        return flat[None]
    whole = pd.concat(flat.values(), ignore_index=True)
    parts = [part for part, table in flat.items() for _ in range(len(table))]
    whole.insert(0, f"by_{by}" if by in whole else by, pd.Series(parts))
    return whole


def check_out_path(path: Path, inputs: list[str | None]) -> None:
    """Refuse, before any work is done, a path that is an input or cannot be written."""
    if path.suffix.lower() != ".csv":
        raise ValueError(f"--out writes CSV, so its name must end in .csv, not {str(path)!r}.")
    if not path.parent.is_dir():
        raise ValueError(f"There is no folder {str(path.parent)!r} to write the table in.")
    if path.exists() and any(
        each and Path(each).exists() and path.samefile(each) for each in inputs
    ):
        raise ValueError(f"--out would overwrite {str(path)!r}, which is being read.")


def write_out(table: pd.DataFrame, path: Path) -> None:
    from prefelicit.files import atomic_write, write_csv

    with atomic_write(path) as file:
        write_csv(table, file)
    say(f"Wrote {path}.")
