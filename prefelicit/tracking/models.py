"""Logging a fitted model, or a fitted search, in one call."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from prefelicit.tracking.packaging import check_servable
from prefelicit.tracking.runs import start_run


def log_model(
    model: Any,
    *,
    query: str = "query",
    experiment: str | None = None,
    metrics: Mapping[str, float] | None = None,
    trusted: Iterable[type | str] = (),
    requirements: Iterable[str] = (),
    code_paths: Iterable[str] = (),
) -> str:
    """Log a fitted PreferenceClassifier as a servable MLflow model, and return its URI.

    It goes to the active run, or else to a new one that also gets the model's parameters.

    Parameters
    ----------
    query : the column within which the served model ranks, where a request has it.
    metrics : figures to log to the run. The model carries them, and any that the run has already.
    trusted, requirements, code_paths : for a classifier or basis of your own, its classes (as in
        `load`), the packages that it needs, and its source files.
    """
    check_servable(model)
    with start_run(type(model).__name__, experiment) as run:
        run.log_new(model.get_params(deep=False))
        run.log(metrics=metrics)
        return run.log_model(
            model, query=query, trusted=trusted, requirements=requirements, code_paths=code_paths
        )


def log_search(search: Any, *, experiment: str | None = None, **serving: Any) -> str | None:
    """Log a fitted GridSearchCV or RandomizedSearchCV, with a child run for every candidate.

    Where the best estimator is a PreferenceClassifier, it is logged as by `log_model`, which
    `serving` is for, and its URI is returned.
    """
    check_is_fitted(search, "cv_results_")
    results = pd.DataFrame(search.cv_results_)
    figures = results.filter(regex="^(mean|std|rank)_")
    best = getattr(search, "best_estimator_", None)
    with start_run(type(search).__name__, experiment) as run:
        run.log_new({"cv": search.cv, "candidates": len(results)})
        if hasattr(search, "best_index_"):
            run.log_new(search.best_params_)
            run.log(metrics=figures.iloc[search.best_index_].filter(like="_test_").to_dict())
        run.log_table("cv_results.csv", results.drop(columns="params").astype(str))
        for params, metrics in zip(results["params"], figures.to_dict("records"), strict=True):
            run.log_child(params, metrics)
        return run.log_model(best, **serving) if hasattr(best, "utility") else None
