"""Reading a model while other threads update it.

An update never changes what a reader can reach. It builds new attributes and puts them all in
place in one step, so a shallow copy of the estimator is a consistent state, and needs no lock.
"""

import threading
from collections.abc import Callable
from copy import copy
from functools import wraps
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])

UPDATING = threading.RLock()
"""Makes updates take turns. One serves all models, since a lock cannot be pickled or copied."""


def on_snapshot(method: Method) -> Method:
    """Run a method that reads both `users_` and their tastes on one state of the model."""

    @wraps(method)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        return method(copy(self), *args, **kwargs)

    return cast(Method, wrapper)
