"""Many raters' answers share one write to the disk, and each waits for it."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from volclass.survey.store import Store

Result = TypeVar("Result")


class GroupCommit:
    """Waiting for the disk once per answer would cap the server at a few hundred a second."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []

    async def write(self, change: Callable[[], Result]) -> Result:
        """Return what `change` does, once it is safe on the disk; raise if it is not."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._commit)
        done: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((change, done))
        return await asyncio.shield(done)

    def _commit(self) -> None:
        group, self._waiting = self._waiting, []
        try:
            with self._store:
                results = [change() for change, _ in group]
        except Exception as error:
            for _, done in group:
                done.set_exception(error)
        else:
            for (_, done), result in zip(group, results, strict=True):
                done.set_result(result)
