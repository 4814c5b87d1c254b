"""Logging runs, searches and servable models to MLflow, which is imported on first use."""

from prefelicit.tracking.models import log_model, log_search
from prefelicit.tracking.runs import Run, TrackingError, start_run

__all__ = ["Run", "TrackingError", "log_model", "log_search", "start_run"]
