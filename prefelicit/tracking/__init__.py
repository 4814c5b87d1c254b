"""Logging runs, searches and servable models to MLflow, which is imported on first use."""

from prefelicit.tracking.runs import Run, TrackingError, start_run

__all__ = ["Run", "TrackingError", "start_run"]
