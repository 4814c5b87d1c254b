"""Keeping a SQLite store's artifacts beside it after its folder is renamed, moved or copied.

MLflow stores absolute paths, and its client cannot change them. So this edits the database.
"""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

# Where we put an experiment's artifacts, and where MLflow does, within the project's folder.
_USUAL_PLACE = re.compile(r"(.+)/(mlartifacts|mlruns/\d+)")
_LOCATIONS = {"runs": "artifact_uri", "logged_models": "artifact_location"}


def follow_move(database: Path) -> None:
    """Point each experiment that came along with `database` to its artifacts' new place."""
    from mlflow.utils.file_utils import get_local_path_or_none

    with closing(sqlite3.connect(database, timeout=30)) as store, store:
        experiments = store.execute("SELECT experiment_id, artifact_location FROM experiments")
        for experiment, old in experiments.fetchall():
            place = _USUAL_PLACE.fullmatch(old or "")
            folder = place and get_local_path_or_none(place[1])
            if not place or not folder or Path(folder).resolve() == database.parent:
                continue
            new = database.parent / place[2]
            # A folder that still exists, and of which nothing is here, was chosen on purpose.
            if _repoint_found(store, experiment, old, new) or not Path(folder).exists():
                store.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                    (new.as_uri(), experiment),
                )


def _repoint_found(store: sqlite3.Connection, experiment: int, old: str, new: Path) -> bool:
    """Repoint the runs and models whose artifacts are under `new`. Return whether any are."""
    found = False
    for table, column in _LOCATIONS.items():
        rows = store.execute(
            f"SELECT rowid, {column} FROM {table} WHERE experiment_id = ?", (experiment,)
        )
        for row, location in rows.fetchall():
            moved = new / location.removeprefix(f"{old}/")
            if location.startswith(f"{old}/") and moved.exists():
                found = True
                store.execute(
                    f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (moved.as_uri(), row)
                )
    return found
