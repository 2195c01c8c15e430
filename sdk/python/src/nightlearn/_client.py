"""The client, and the one that the environment describes."""

import asyncio
import functools
import os
from typing import TYPE_CHECKING

from ._http import Server
from ._outbox import Outbox
from ._task import Task, TaskOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

DEFAULT_URL = "http://127.0.0.1:7420"


class Client:
    """Works in one project. Threads and asyncio tasks may share it, and it survives a fork.

    Args:
        url: The server's address; else NIGHTLEARN_URL, else where `nightlearn up` listens.
        project: Else NIGHTLEARN_PROJECT, else "default".
        token: Else NIGHTLEARN_TOKEN. It needs the scope "capture".
        timeout: The most seconds that an agent waits for its route and its advice together.
        flush_timeout: The most seconds that flush, or the program's exit, waits for runs to be sent.
        buffer_bytes: How much may wait in memory while the server is away. Past it, the oldest runs are dropped.
    """

    def __init__(
        self,
        url: str | None = None,
        project: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 2,
        flush_timeout: float = 5,
        buffer_bytes: int = 32 << 20,
    ) -> None:
        self._server = Server(
            url or os.environ.get("NIGHTLEARN_URL") or DEFAULT_URL,
            project or os.environ.get("NIGHTLEARN_PROJECT") or "default",
            (token or os.environ.get("NIGHTLEARN_TOKEN") or "").strip(),
            timeout,
        )
        self._outbox = Outbox(self._server, buffer_bytes, flush_timeout)

    def task(self, text: str, **options: "Unpack[TaskOptions]") -> Task:
        """Returns the context for one task, given as its user worded it."""
        return Task(self._server, self._outbox, text, options)

    def flush(self, timeout: float | None = None) -> bool:
        """Waits for the finished runs to be sent, and reports whether none is left. The exit does this by itself."""
        return self._outbox.flush(self._outbox.exit_timeout if timeout is None else timeout) == 0

    async def flush_async(self) -> bool:
        """Is flush, without blocking the event loop."""
        return await asyncio.to_thread(self.flush)

    @property
    def dropped(self) -> int:
        """How many records the server refused, or the buffer had no room for."""
        return self._outbox.dropped


@functools.cache
def _default() -> Client:
    return Client()


def task(text: str, **options: "Unpack[TaskOptions]") -> Task:
    """Is Client.task, on the client that the environment describes."""
    return _default().task(text, **options)


def flush(timeout: float | None = None) -> bool:
    """Is Client.flush, on the client that the environment describes."""
    return _default().flush(timeout)
