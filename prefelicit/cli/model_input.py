"""A command's saved model, and where a file of options departs from what it was trained on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from prefelicit.cli.output import say
from prefelicit.tables.wording import first_few

if TYPE_CHECKING:
    import pandas as pd


def load_model(path: str, trusted: tuple[str, ...]) -> Any:
    """Return the saved model or, from a saved search, its best one."""
    from prefelicit.files import load

    saved = load(path, trusted=trusted)
    return getattr(saved, "best_estimator_", saved)


@contextmanager
def naming_context(model: Any, options: pd.DataFrame) -> Iterator[None]:
    """Say what to do if the model asks for context that `options` lacks."""
    try:
        yield
    except ValueError as error:
        missing = [name for name in getattr(model, "context_", []) if name not in options]
        if not missing or not str(error).startswith("Missing column"):
            raise
        raise ValueError(
            f"The model also needs the context {', '.join(map(repr, missing))}. Add a column for "
            "each, and leave its cells empty where the value is not known."
        ) from error


def tell_of_new_levels(model: Any, options: pd.DataFrame) -> None:
    from prefelicit.tables.encoding import UNSEEN, find_levels
    from prefelicit.tables.ids import encode_ids

    for name, levels in getattr(model, "categories_", {}).items():
        texts = encode_ids(options[name])[1] if name in options else []
        found = zip(texts, find_levels(texts, levels), strict=True)
        if new := [text for text, position in found if position == UNSEEN]:
            say(f"New levels of {name!r} count as its average ({len(new):,}): {first_few(new)}")
