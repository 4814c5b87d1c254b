"""What every study shares: its config, seeds, parallel tasks, resuming, output files and MLflow.

A study is three functions and a config class::

    class Config(StudyConfig):
        sizes: list[int]
        repeats: int

    def plan(config):                      # the tasks, as plain values
        return grid(size=config.sizes, repeat=range(config.repeats))

    def measure(size, repeat, seed):       # one task; returns rows
        return [{"method": "mean", "error": ...}]

    def report(results, config):           # a table becomes a CSV file, a figure a PNG file
        return {"errors": results.groupby(["size", "method"])["error"].mean().reset_index()}

    study = Study("my_study", Config, plan, measure, report, children=["size", "method"])

    if __name__ == "__main__":
        study.main()
"""

import hashlib
import inspect
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, Literal

import click
import pandas as pd
import yaml

import prefelicit
from prefelicit.experiment import RunSettings, read_config, read_value, run_tasks
from prefelicit.files import atomic_write, write_csv
from prefelicit.tracking import TrackingError, start_run

CONFIGS = Path(__file__).parent.parent / "configs"

Task = Mapping[str, Any]
Rows = list[dict[str, Any]]


class StudyConfig(RunSettings):
    """The settings of every study. With `size: full`, those under `full:` replace the others."""

    size: Literal["default", "full"] = "default"
    n_jobs: int = -1
    out: Path


def grid(**values: Iterable[Any]) -> list[dict[str, Any]]:
    """Return one task for each combination of the values."""
    return [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]


def seed_for(*parts: Any) -> int:
    """Return a seed that depends on `parts` alone, and not on the order in which tasks run."""
    return int(_digest(parts)[:8], 16)


@dataclass(frozen=True)
class Study:
    """An experiment that is split into independent tasks.

    Parameters
    ----------
    name : names the config `configs/<name>.yaml`, the folder `out/<name>` and the MLflow run.
    schema : the subclass of StudyConfig that the config is checked against.
    plan : gives the tasks of a config. A task holds all that its result depends on, as values
        that JSON can hold or as a Path, which stands for that file's content.
    measure : is called with a task's items and a `seed` of its own, unless the task has one.
        It returns rows: a list of dicts or a DataFrame. It may run on another machine.
    report : gets every row, beside the single values of its task, and the config. It returns
        named DataFrames and matplotlib Figures. The first table is printed.
    children : each combination of these columns becomes a child run in MLflow.
    metrics : the columns whose means a child logs; by default, those that hold floats.
    """

    name: str
    schema: type[StudyConfig]
    plan: Callable[[Any], Iterable[Task]]
    measure: Callable[..., Rows | pd.DataFrame]
    report: Callable[[pd.DataFrame, Any], Mapping[str, Any]]
    children: Sequence[str]
    metrics: Sequence[str] = ()

    def configure(self, path: Path | None = None, /, **overrides: Any) -> Any:
        """Return the checked config in `path`, or the study's own, with `overrides` on top."""
        values = read_config(path or CONFIGS / f"{self.name}.yaml")
        values.setdefault("out", Path("out", self.name))
        full = values.pop("full", None) or {}
        # The full size is checked even when it is not run.
        large = self.schema.check(values | full | overrides)
        return large if large.size == "full" else self.schema.check(values | overrides)

    def run(self, config: Any, *, fresh: bool = False) -> dict[str, Any]:
        """Run the unfinished tasks, or with `fresh` all; return the report and `"results"`."""
        results = self._collect(config, fresh)
        outputs = {**self.report(results, config), "results": results}
        files = [_write(config.out / name, output) for name, output in outputs.items()]
        _say(f"Wrote {', '.join(file.name for file in files)} to {config.out}.")
        if config.track:
            try:
                self._track(config, results, files)
            except TrackingError as error:
                _say(f"Warning: {error}")
        return outputs

    def main(self, arguments: Sequence[str] | None = None) -> None:
        """Run the study from the command line."""

        @click.command(help=inspect.getdoc(inspect.getmodule(self.measure)))
        @click.option("--config", "path", type=Path, help=f"[default: configs/{self.name}.yaml]")
        @click.option("--size", type=click.Choice(["default", "full"]), help="full: the paper's.")
        @click.option("--set", "pairs", metavar="KEY=VALUE", multiple=True, help="Any setting.")
        @click.option("--out", type=Path, help=f"[default: out/{self.name}]")
        @click.option("--n-jobs", type=int, help="Local processes; -1 is one a core.")
        @click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler to run on.")
        @click.option("--track/--no-track", default=None, help="Log to MLflow.")
        @click.option("--fresh", is_flag=True, help="Repeat finished tasks too.")
        def command(path: Path | None, pairs: Sequence[str], fresh: bool, **flags: Any) -> None:
            given = {key: value for key, value in flags.items() if value is not None}
            try:
                config = self.configure(path, **dict(map(_read_setting, pairs)) | given)
                outputs = self.run(config, fresh=fresh)
            except (ValueError, OSError) as error:
                raise click.ClickException(str(error)) from None
            except KeyboardInterrupt:
                _say("Interrupted. The same command carries on from here.")
                raise SystemExit(130) from None
            table = next(item for item in outputs.values() if isinstance(item, pd.DataFrame))
            if sys.stdout.isatty():
                click.echo(_flat(table).to_string(index=False))
            else:
                write_csv(_flat(table), sys.stdout.buffer)

        command.main(arguments)

    def _collect(self, config: Any, fresh: bool) -> pd.DataFrame:
        tasks = [{"seed": seed_for(config.seed, task), **task} for task in self.plan(config)]
        if not tasks:
            raise ValueError("These settings leave nothing to run.")
        code = _code_digest(Path(inspect.getfile(self.measure)))
        paths = [config.out / "tasks" / f"{_digest([code, task])[:24]}.json" for task in tasks]
        pending = [at for at, path in enumerate(paths) if fresh or not path.exists()]
        if len(pending) < len(tasks):
            _say(f"{len(tasks) - len(pending)} of {len(tasks)} tasks are finished already.")
        for position, rows in run_tasks(
            self.measure,
            [tasks[at] for at in pending],
            n_jobs=config.n_jobs,
            scheduler=config.scheduler,
            threads=1,
            description=self.name,
        ):
            records = rows.to_dict("records") if isinstance(rows, pd.DataFrame) else rows
            with atomic_write(paths[pending[position]]) as file:
                file.write(json.dumps(records, default=lambda value: value.tolist()).encode())
        return pd.DataFrame(
            {key: value for key, value in task.items() if pd.api.types.is_scalar(value)} | row
            for task, path in zip(tasks, paths, strict=True)
            for row in json.loads(path.read_bytes())
        )

    def _track(self, config: Any, results: pd.DataFrame, files: list[Path]) -> None:
        children = list(self.children)
        metrics = self.metrics or results.drop(columns=children).select_dtypes(float).columns
        means = results.groupby(children, dropna=False, sort=False)[list(metrics)].mean()
        with start_run(self.name, config.experiment) as run:
            run.log(config.model_dump(mode="json"), {"rows": len(results)})
            for file in files:
                run.log_file(file)
            for params, (_, row) in zip(
                means.index.to_frame().to_dict("records"), means.iterrows(), strict=True
            ):
                run.log_child(params, row.dropna().to_dict())
        _say(f"Logged to MLflow. {run.viewing_advice()}")


def _read_setting(pair: str) -> tuple[str, Any]:
    key, equals, text = pair.partition("=")
    try:
        if equals:
            return key, read_value(text)
    except yaml.YAMLError:
        pass
    raise ValueError(f"--set takes KEY=VALUE, such as sizes=[10,20], not {pair!r}.")


def _write(stem: Path, output: Any) -> Path:
    is_table = isinstance(output, pd.DataFrame)
    path = stem.with_name(stem.name + (".csv" if is_table else ".png"))
    with atomic_write(path) as file:
        if is_table:
            write_csv(_flat(output), file)
        else:
            output.savefig(file, format="png", dpi=150, bbox_inches="tight")
    return path


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """Turn a named index into columns."""
    return table.reset_index(drop=not any(table.index.names))


def _digest(value: Any) -> str:
    def plain(item: Any) -> Any:
        return item.read_bytes().hex() if isinstance(item, Path) else item.tolist()

    return hashlib.sha256(json.dumps(value, sort_keys=True, default=plain).encode()).hexdigest()


@cache
def _code_digest(study: Path) -> str:
    """Identify the code behind a result, so that none is reused after that code has changed."""
    return _digest([study, *sorted(Path(prefelicit.__file__).parent.rglob("*.py"))])


def _say(message: str) -> None:
    click.echo(message, err=True)
