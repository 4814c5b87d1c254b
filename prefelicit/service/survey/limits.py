"""How often, and how much, the questionnaire may be asked. docs/surveys.md states each figure."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable

from fastapi import HTTPException

MAX_BODY = 2**17
MAX_INVITATIONS = 1_000
MAX_ID = 100
MAX_RANGE = 100  # characters of the header; a player asks for one range at a time
ACTIONS = 60, 5.0  # of one participant: at once, and then each second
ARRIVALS = 300, 1.0  # of new participants from one address; a classroom shares one
_MOST_CALLERS = 50_000


class RateLimit:
    """A token bucket for each caller."""

    def __init__(
        self, burst: int, per_second: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._burst, self._per_second, self._clock = burst, per_second, clock
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def spend(self, caller: str) -> None:
        """Take a token, or refuse the request with the time to wait."""
        now = self._clock()
        tokens, then = self._buckets.pop(caller, (self._burst, now))
        tokens = min(self._burst, tokens + (now - then) * self._per_second)
        self._buckets[caller] = tokens - (tokens >= 1), now
        if len(self._buckets) > _MOST_CALLERS:
            self._buckets.popitem(last=False)
        if tokens < 1:
            wait = math.ceil((1 - tokens) / self._per_second)
            raise HTTPException(
                429, "Too many requests. Wait a moment.", {"Retry-After": str(wait)}
            )
