"""Many raters' answers share one write to the disk, and each waits for it."""

import asyncio
from collections.abc import Callable

from volclass.survey.store import Store


class GroupCommit:
    """Waiting for the disk once per answer would cap the server at a few hundred a second."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[tuple[Callable[[], None], asyncio.Future[None]]] = []

    async def write(self, change: Callable[[], None]) -> None:
        """Return once `change` is safe on the disk; raise if it is not."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._commit)
        self._waiting.append((change, done := loop.create_future()))
        await asyncio.shield(done)

    def _commit(self) -> None:
        group, self._waiting = self._waiting, []
        try:
            with self._store:
                for change, _ in group:
                    change()
        except Exception as error:
            for _, done in group:
                done.set_exception(error)
        else:
            for _, done in group:
                done.set_result(None)
