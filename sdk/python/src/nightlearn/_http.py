"""Requests to one project of one server."""

import asyncio
import ipaddress
import json
import logging
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from concurrent.futures import Future
from concurrent.futures import TimeoutError as FutureTimeout
from typing import Any

log = logging.getLogger("nightlearn")

Reply = dict[str, Any]

# After a question goes unanswered, none is asked for this many seconds. An outage then costs one wait, not one a task.
REST = 5.0


class RequestError(Exception):
    """A request failed. If the failure is passing, the same request may work later."""

    def __init__(self, message: str, *, passing: bool, retry_after: float = 0) -> None:
        super().__init__(message)
        self.passing = passing
        self.retry_after = retry_after


class Server:
    def __init__(self, url: str, project: str, token: str, timeout: float) -> None:
        self._url = url.rstrip("/")
        self._project = project
        self._token = token
        self._timeout = timeout
        self._resting_until = 0.0

        proxies: dict[str, str] | None = {} if _is_loopback(url) else None
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies))

    def post(self, route: str, body: bytes, timeout: float) -> Reply:
        """Makes one attempt, and raises only RequestError."""
        try:
            request = urllib.request.Request(f"{self._url}/v1/projects/{escape(self._project)}/{route}", body)
            request.add_header("Content-Type", "application/json")
            if self._token:
                request.add_unredirected_header("Authorization", f"Bearer {self._token}")

            with self._opener.open(request, timeout=timeout) as response:
                reply = json.load(response)
        except urllib.error.HTTPError as refusal:
            raise _explain(refusal) from refusal
        except Exception as error:
            raise RequestError(f"no answer from Nightlearn at {self._url}: {error}", passing=True) from error

        if not isinstance(reply, dict):
            raise RequestError(f"what answers at {self._url} is not Nightlearn", passing=False)
        return reply

    def deadline(self) -> float:
        """Returns when a wait that begins now must end."""
        return time.monotonic() + self._timeout

    def ask(self, route: str, question: Reply, deadline: float) -> Reply:
        """Returns the answer, or an empty one if there is none by the deadline."""
        try:
            return self._begin(route, question).result(max(0, deadline - time.monotonic()))
        except FutureTimeout:
            return self._give_up(route)

    async def ask_async(self, route: str, question: Reply, deadline: float) -> Reply:
        try:
            answer = asyncio.wrap_future(self._begin(route, question))
            return await asyncio.wait_for(answer, max(0.001, deadline - time.monotonic()))
        except asyncio.TimeoutError:
            return self._give_up(route)

    def _begin(self, route: str, question: Reply) -> "Future[Reply]":
        """Asks on a thread, since a socket's timeout covers neither a name's lookup nor a reply that trickles in."""
        answer: Future[Reply] = Future()
        answer.set_running_or_notify_cancel()

        def work() -> None:
            try:
                answer.set_result(self.post(route, json.dumps(question).encode(), self._timeout))
            except RequestError as error:
                log.warning("going on without %s: %s", route, error)
                if error.passing:
                    self._resting_until = time.monotonic() + REST
                answer.set_result({})

        if time.monotonic() < self._resting_until:
            answer.set_result({})
            return answer

        try:
            threading.Thread(target=work, name="nightlearn-ask", daemon=True).start()
        except RuntimeError as error:
            log.warning("going on without %s: %s", route, error)
            answer.set_result({})
        return answer

    def _give_up(self, route: str) -> Reply:
        log.warning("going on without %s: Nightlearn at %s took more than %g s", route, self._url, self._timeout)
        self._resting_until = time.monotonic() + REST
        return {}


def escape(segment: str) -> str:
    # Dots are escaped too, or an id of ".." would climb the path.
    return urllib.parse.quote(segment, safe="", errors="replace").replace(".", "%2E")


def _is_loopback(url: str) -> bool:
    try:
        host = urllib.parse.urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _explain(refusal: urllib.error.HTTPError) -> RequestError:
    message = f"the server answered {refusal.code}"
    try:
        with refusal:
            problem = json.load(refusal)
        message += f": {problem['detail']}"
        message += "".join(f"; {field['location']}: {field['message']}" for field in problem.get("errors", []))
    except Exception:
        # A proxy's error page is no problem document.
        message += f" {refusal.reason}"

    retry_after = refusal.headers.get("Retry-After", "")
    passing = refusal.code in (408, 429, 502, 503, 504)
    return RequestError(message, passing=passing, retry_after=int(retry_after) if retry_after.isdecimal() else 0)
