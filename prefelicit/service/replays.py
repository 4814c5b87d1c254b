"""Bringing beliefs up to date in threads, so that a long history holds up nobody else."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from prefelicit.service.database import StoreError
from prefelicit.service.learning import Learner
from prefelicit.service.store import UserRecord

_SECONDS = 10.0


class Replays:
    """Runs one replay at a time for each user. It goes on after its caller has stopped waiting."""

    def __init__(self, learner: Learner) -> None:
        self._learner, self._threads = learner, ThreadPoolExecutor(4)
        self._running: dict[str, asyncio.Future[UserRecord]] = {}

    async def __call__(self, user: str) -> UserRecord:
        """Return a record that counts every answer committed before this call."""
        try:
            async with asyncio.timeout(_SECONDS):
                while earlier := self._running.get(user):
                    await asyncio.wait([earlier])
                loop = asyncio.get_running_loop()
                replay = loop.run_in_executor(self._threads, self._learner.current, user)
                self._running[user] = replay
                replay.add_done_callback(lambda _: self._running.pop(user))
                await asyncio.wait([replay])
                return replay.result()
        except TimeoutError:
            raise StoreError("The model is still learning from the store's answers.") from None
