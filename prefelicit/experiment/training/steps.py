"""The steps of `prefelicit train` between reading the log and saving the model."""

from dataclasses import dataclass
from functools import partial

from sklearn.base import clone

from prefelicit.evaluation.held_out import HeldOutTest, cross_test
from prefelicit.experiment.parallel import run_tasks
from prefelicit.experiment.training.config import ModelSettings, TrainConfig
from prefelicit.preference import PreferenceClassifier
from prefelicit.tables.errors import InputError, Setting, Tell
from prefelicit.tables.logs import TrainingLog


@dataclass(frozen=True)
class Training:
    """A model that was fitted on the whole log, and all that went into it."""

    config: TrainConfig
    log: TrainingLog
    model: PreferenceClassifier
    test: HeldOutTest
    failure: str | None = None  # why the test could not be run, if the data are not the cause

    @property
    def settings(self) -> ModelSettings:
        return self.config.candidates()[self.test.best]

    def searched(self) -> list[tuple[dict[str, object], dict[str, float]]]:
        """Return the varied settings and the figures of each candidate of a grid."""
        varied = [each.model_dump(include=self.config.varied) for each in self.config.candidates()]
        return list(zip(varied, self.test.searched, strict=False))


def train(log: TrainingLog, config: TrainConfig, tell: Tell) -> Training:
    """Search the grid if there is one, fit on every comparison, and test on held-out ones."""
    if config.price:
        _check_price(log, config.price)
    data = log.comparisons
    candidates = [_build_model(settings, log, config.seed) for settings in config.candidates()]
    run = partial(run_tasks, n_jobs=config.n_jobs, scheduler=config.scheduler)
    run_test = partial(cross_test, candidates, log, config.held_out, config.folds, run)

    test = run_test() if len(candidates) > 1 else HeldOutTest()
    tell("Fitting on all comparisons.")
    model = clone(candidates[test.best]).fit(data.options, data.y, data.weights)
    # The log's grades were signed. Later answers are read on the fitted scale, which may lack ties.
    model.set_params(scale="auto")
    if len(candidates) == 1:
        try:
            test = run_test()
        except ValueError as error:
            # A fold may be too small to fit. Keep the model, which was fitted on all the rows.
            cause = error.args if isinstance(error, InputError) else [str(error)]
            tell("Warning: There are no held-out figures. ", *cause)
        except Exception as error:  # nor may a cluster or a dead worker cost the model
            return Training(config, log, model, test, failure=str(error) or repr(error))
    return Training(config, log, model, test)


def _build_model(settings: ModelSettings, log: TrainingLog, seed: int) -> PreferenceClassifier:
    arguments = settings.model_dump()
    if isinstance(settings.monotonic, dict):
        arguments["monotonic"] = {
            log.feature(name, "monotonic"): sign for name, sign in settings.monotonic.items()
        }
    return PreferenceClassifier(
        **arguments, user=log.user, position=log.position, scale="signed", random_state=seed
    )


def _check_price(log: TrainingLog, price: str) -> None:
    name = log.feature(price, "price")
    a, b = (log.comparisons.options.get(name + suffix) for suffix in ("_a", "_b"))
    if a is None or a.dtype.kind not in "biuf" or a.equals(b):
        raise InputError(
            Setting("price"),
            f" needs a number that differs between options, unlike {name!r}.",
            column=name,
        )
