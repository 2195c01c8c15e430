"""Holds finished runs until the server has acknowledged them."""

import atexit
import multiprocessing.util
import os
import random
import threading
import time
import weakref
from collections import deque
from typing import NamedTuple

from ._http import RequestError, Server, log

RUNS = "experiences"
BATCH_RECORDS = 500
BATCH_BYTES = 1 << 20
SEND_TIMEOUT = 30.0
FIRST_PAUSE = 0.1
LONGEST_PAUSE = 10.0


class Record(NamedTuple):
    route: str
    body: bytes


class Outbox:
    """Sends in order, on a thread that lives while there is something to send.

    Sending twice is safe: a run has its id and its time, so the server knows it for a duplicate.
    """

    def __init__(self, server: Server, buffer_bytes: int, exit_timeout: float) -> None:
        self._server = server
        self._buffer_bytes = buffer_bytes
        self.exit_timeout = exit_timeout
        self.reset()
        _outboxes.add(self)

    def reset(self) -> None:
        """Starts afresh, as a forked child must: its parent sends what was waiting, and may have held the lock."""
        self._changed = threading.Condition()
        self._hurry = threading.Event()
        self._waiting: deque[Record] = deque()
        self._waiting_bytes = 0
        self._in_hand = 0
        self._sending = False
        self._overflowing = False
        self.dropped = 0

    def put(self, route: str, body: bytes) -> None:
        with self._changed:
            self._waiting.append(Record(route, body))
            self._waiting_bytes += len(body)
            self._make_room()

            if not self._sending:
                _watch_for_exit()
                threading.Thread(target=self._send_all, name="nightlearn-send", daemon=True).start()
                self._sending = True

    def flush(self, timeout: float) -> int:
        """Waits until all is sent, and returns how many records are not."""
        self._hurry.set()
        with self._changed:
            self._changed.wait_for(lambda: not self._sending, timeout)
            return len(self._waiting) + self._in_hand

    def _make_room(self) -> None:
        while self._waiting_bytes > self._buffer_bytes and len(self._waiting) > 1:
            self._waiting_bytes -= len(self._waiting.popleft().body)
            self.dropped += 1
            if not self._overflowing:
                log.warning("the buffer of %d bytes is full, so the oldest runs are dropped", self._buffer_bytes)
                self._overflowing = True

    def _send_all(self) -> None:
        while batch := self._next_batch():
            lost = self._deliver(batch)
            with self._changed:
                self.dropped += lost

    def _next_batch(self) -> list[Record]:
        with self._changed:
            batch: list[Record] = []
            size = 0
            while self._waiting and len(batch) < BATCH_RECORDS and size < BATCH_BYTES:
                if batch and not batch[0].route == self._waiting[0].route == RUNS:
                    break
                batch.append(self._waiting.popleft())
                size += len(batch[-1].body)

            self._waiting_bytes -= size
            self._in_hand = len(batch)
            if not batch:
                self._sending = False
                self._overflowing = False
                self._changed.notify_all()
            return batch

    def _deliver(self, batch: list[Record]) -> int:
        """Tries until the server answers for good, and returns how many records it refused."""
        body = b"\n".join(record.body for record in batch)
        pause = FIRST_PAUSE
        warned = False

        while True:
            self._hurry.clear()
            try:
                receipt = self._server.post(batch[0].route, body, SEND_TIMEOUT)
                break
            except RequestError as error:
                if not error.passing:
                    log.error("%d record(s) are lost: %s", len(batch), error)
                    return len(batch)
                if not warned:
                    log.warning("runs wait in memory: %s", error)
                    warned = True
                time.sleep(min(error.retry_after, LONGEST_PAUSE))

            hurried = self._hurry.wait(pause * random.uniform(1, 1.5))
            pause = FIRST_PAUSE if hurried else min(2 * pause, LONGEST_PAUSE)

        rejected = receipt.get("rejected") or []
        for rejection in rejected:
            log.error("the server rejected a run: %s", rejection.get("error"))
        return len(rejected)


_outboxes: "weakref.WeakSet[Outbox]" = weakref.WeakSet()
_watched_process = 0


def _watch_for_exit() -> None:
    global _watched_process
    if _watched_process == os.getpid():
        return
    _watched_process = os.getpid()

    if multiprocessing.parent_process() is None:
        atexit.unregister(_flush_at_exit)
        atexit.register(_flush_at_exit)
    else:
        # A child of multiprocessing may end without running atexit's functions.
        multiprocessing.util.Finalize(None, _flush_at_exit, exitpriority=0)


def _flush_at_exit() -> None:
    began = time.monotonic()
    for outbox in list(_outboxes):
        if unsent := outbox.flush(max(0, began + outbox.exit_timeout - time.monotonic())):
            log.error("%d record(s) are lost: the server did not take them before the program ended", unsent)


def _reset_after_fork() -> None:
    for outbox in _outboxes:
        outbox.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
