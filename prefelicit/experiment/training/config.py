"""The settings of `prefelicit train`, from a YAML file and from flags."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from sklearn.model_selection import ParameterGrid

from prefelicit.experiment import RunSettings, read_config
from prefelicit.files.models.archive import holds_model
from prefelicit.tables.choices import MAX_PAIRS
from prefelicit.tables.errors import (
    InputError,
    Setting,
)
from prefelicit.tables.log_columns import LogColumns

MAX_CANDIDATES = 1000
_ANSWERS = {"chosen", "outcome", "rank", "relevance"}

Names = Annotated[
    tuple[str, ...],
    pydantic.BeforeValidator(
        lambda names: [names] if isinstance(names, str | int | float) else names
    ),
]
Sign = Annotated[Literal[-1, 1], pydantic.BeforeValidator(lambda sign: 1 if sign == "+1" else sign)]


class ModelSettings(pydantic.BaseModel):
    """The arguments of PreferenceClassifier that a config can hold."""

    model_config = pydantic.ConfigDict(extra="forbid")

    basis: Literal["auto", "linear", "polynomial", "fourier", "haar", "spline"] = "auto"
    dimension: pydantic.PositiveInt | None = None
    classifier: Literal["logistic", "forest"] = "logistic"
    C: pydantic.PositiveFloat | Literal["auto"] = "auto"
    monotonic: dict[str, Sign] | Literal["auto"] | None = "auto"

    @pydantic.field_validator("monotonic", mode="before")
    @classmethod
    def _none_as_word(cls, given: Any) -> Any:
        return None if given == "none" else given


class TrainConfig(RunSettings):
    """Every setting of `prefelicit train`; docs/training.md explains each."""

    data: Path | None = None
    store: str | None = pydantic.Field(default=None, repr=False)  # it may hold a password
    out: Path
    report: Path | None = None
    price: str | None = None
    query: str | None = None
    chosen: str | None = None
    outcome: str | None = None
    user: str | None = None
    option: str | None = None
    rank: str | None = None
    relevance: str | None = None
    worst: str | None = None
    available: str | None = None
    weight: str | None = None
    position: str | None = None
    time: str | None = None
    alternatives: dict[str, str] = pydantic.Field(default_factory=dict)
    features: Names = ()
    ignore: Names = ()
    keep: Names = ()
    suffixes: tuple[str, str] | None = None
    answers: Names = ()
    scale: Literal["auto", "signed", "binary", "names"] = "auto"
    max_pairs: pydantic.PositiveInt = MAX_PAIRS
    text: Names = ()
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    header_row: pydantic.NonNegativeInt | None = None
    model: ModelSettings = ModelSettings()
    grid: list[dict[str, list[Any]]] = pydantic.Field(default_factory=list)
    held_out: Literal["both", "new", "known", "none"] = "both"
    folds: Annotated[int, pydantic.Field(ge=2)] | None = None

    @pydantic.field_validator("grid", mode="before")
    @classmethod
    def _as_list_of_grids(cls, grid: Any) -> Any:
        if not grid:
            return []
        return [
            {key: value if isinstance(value, list) else [value] for key, value in part.items()}
            if isinstance(part, dict)
            else part
            for part in (grid if isinstance(grid, list) else [grid])
        ]

    @pydantic.field_validator("alternatives", mode="before")
    @classmethod
    def _as_codes(cls, given: Any) -> Any:
        if isinstance(given, list):
            given = {name: name for name in map(str, given)}
        if isinstance(given, dict):
            return {str(code): str(name) for code, name in given.items()}
        return given or {}

    @pydantic.model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.chosen and self.outcome:
            raise InputError(
                "Give ",
                Setting("chosen"),
                " (one row per option) or ",
                Setting("outcome"),
                " (one per comparison), not both.",
            )
        if self.price and not self.report:
            raise InputError(
                Setting("price"),
                " is for the trade-offs in a report, so add ",
                Setting("report", "FILE.html"),
                ".",
            )
        if self.grid and self.held_out == "none":
            raise ValueError("A grid is searched on held-out pairs, so held_out cannot be 'none'.")
        if (count := len(ParameterGrid(self.grid))) > MAX_CANDIDATES:
            raise ValueError(f"The grid has {count:,} candidates; the limit is {MAX_CANDIDATES:,}.")
        self.candidates()
        return self

    @property
    def source(self) -> Path:
        """What reports and runs call the data."""
        return self.data or Path("store")

    @property
    def varied(self) -> set[str]:
        """The settings that the grid names."""
        return {name for part in self.grid for name in part}

    def columns(self) -> LogColumns:
        return LogColumns(**self.model_dump(include={field.name for field in fields(LogColumns)}))

    def reading(self) -> dict[str, Any]:
        """Return the arguments of `read_table` for the data."""
        layout = self.model_dump(include={"decimal", "sheet", "header_row"})
        return self.columns().reading() | layout

    def candidates(self) -> list[ModelSettings]:
        """Return the models to choose among: each point of the grid, on top of `model`."""
        points = ParameterGrid(self.grid or [{}])
        models = [
            _GridPoint.check({"grid": self.model.model_dump() | point}).grid for point in points
        ]
        return list({model.model_dump_json(): model for model in models}.values())


class _GridPoint(RunSettings):
    """One point of a grid, under the key that its errors should name."""

    grid: ModelSettings


def configure(path: Path | None, flags: Mapping[str, Any]) -> TrainConfig:
    """Return the settings in the file at `path`, overridden by the flags that were given."""
    values = read_config(path) if path else {}
    given = {name: value for name, value in flags.items() if value not in (None, (), [], {})}
    model = {name: given.pop(name) for name in ModelSettings.model_fields if name in given}
    # A flag that names the answers replaces those of the file.
    if given.keys() & _ANSWERS:
        values |= dict.fromkeys(_ANSWERS)
    if given.keys() & (_ANSWERS - {"chosen"}):
        values["worst"] = None
    if isinstance(in_file := values.get("model") or {}, dict):
        values["model"] = in_file | model
    values |= given
    if not (values.get("data") or values.get("store")):
        raise InputError(
            "Name the data, or a file of settings with ", Setting("config", "FILE"), "."
        )
    if not values.get("out"):
        raise InputError("Say where to save the model, with ", Setting("out", "MODEL"), ".")
    config = TrainConfig.check(values)
    # A flag settles its setting, so the grid no longer varies it.
    config.grid = [{key: part[key] for key in part if key not in model} for part in config.grid]
    config.data, config.out = config.data and config.data.expanduser(), config.out.expanduser()
    _check_out(config.out, Setting("out"), "model.skops", inputs=[config.data, path])
    if config.out.is_file() and config.out.stat().st_size and not holds_model(config.out):
        raise InputError(
            Setting("out"),
            f" would overwrite {config.out}, which is not a prefelicit model. Choose another "
            "name, or delete that file first.",
        )
    if config.report:
        from prefelicit.reports import check_report_path  # matplotlib is slow to import

        config.report = config.report.expanduser()
        check_report_path(config.report, new_folder=True)
        _check_out(config.report, Setting("report"), "report.html", inputs=[config.data, path])
        if config.report.resolve() == config.out.resolve():
            raise InputError(Setting("report"), " and ", Setting("out"), " name the same file.")
    return config


def _check_out(out: Path, setting: Setting, example: str, inputs: list[Path | None]) -> None:
    """Refuse, before any time is spent, a place where a result cannot or must not be saved."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. ", setting, f" names a file, such as {example}.")
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(setting, f" would overwrite {out}, which is an input.")
    if not (folder := next(up for up in out.resolve().parents if up.exists())).is_dir():
        raise ValueError(f"Cannot save to {out}, since {folder} is not a folder.")
