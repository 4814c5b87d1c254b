"""Bringing an older document up to today's format, one version at a time.

To change the format, raise `FORMAT_VERSION`, store new fixtures (tests/files/stored/make.py), and
add a step here that gives old models their old meaning. For example::

    def _add_lapse_rate(document):
        for model in entries_of_type(document, "preference_classifier"):
            model["settings"]["lapse_rate"] = 0.0
        return document
"""

from collections.abc import Callable
from typing import Any

from prefelicit.files.models import format_1
from prefelicit.files.models.archive import FORMAT_VERSION

# From each version to the next.
_STEPS: dict[int, Callable[[Any], Any]] = {1: format_1.upgrade}


def upgrade(document: Any, version: int) -> Any:
    for older in range(version, FORMAT_VERSION):
        document = _STEPS[older](document)
    return document
