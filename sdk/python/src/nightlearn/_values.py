"""Turns whatever an agent hands over into JSON values of a bounded size."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec

from ._http import log

TEXT_LIMIT = 8000
VALUE_LIMIT = 500
DEPTH_LIMIT = 12

P = ParamSpec("P")


def never_raises(function: Callable[P, None]) -> Callable[P, None]:
    """Logs a fault in recording, which is no reason to stop the agent."""

    @functools.wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            function(*args, **kwargs)
        except Exception:
            log.exception("%s failed", function.__qualname__)

    return guarded


def clip(text: str, limit: int = TEXT_LIMIT) -> str:
    """Keeps both ends, since a failure is told at the start or at the end of an output."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n…\n{text[-(limit // 2) :]}"


def describe(error: object) -> str:
    """Words an error. A failed subprocess is known by what it printed."""
    if not isinstance(error, BaseException):
        return _text_of(error)

    streams = (getattr(error, name, None) for name in ("stdout", "stderr"))
    printed = "\n".join(_text_of(stream) for stream in streams if stream)
    code = getattr(error, "returncode", None)
    if printed and code is not None:
        return f"Exit code {code}\n{printed}"
    return f"{type(error).__name__}: {_text_of(error)}".removesuffix(": ")


def plain(value: object, text_limit: int = TEXT_LIMIT, value_limit: int = VALUE_LIMIT) -> Any:
    """Returns a copy that JSON can hold, so that a later change to the value changes no record."""
    left = value_limit

    def copy(item: object, depth: int) -> Any:
        nonlocal left
        left -= 1

        if item is None or isinstance(item, bool | int):
            return item
        if isinstance(item, float):
            return item if math.isfinite(item) else None
        if depth == DEPTH_LIMIT:
            return "…"

        item = _fields_of(item)
        if isinstance(item, Mapping):
            return {_text_of(key): copy(each, depth + 1) for key, each in item.items() if left > 0}
        if isinstance(item, list | tuple | set | frozenset):
            return [copy(each, depth + 1) for each in item if left > 0]
        return clip(_text_of(item), text_limit)

    try:
        return copy(value, 0)
    except Exception:
        log.exception("a value of type %s could not be read", type(value).__name__)
        return None


def _fields_of(value: object) -> object:
    if isinstance(value, type):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if callable(dump := getattr(value, "model_dump", None)):
        return dump()
    if hasattr(value, "returncode"):
        return {name: getattr(value, name, None) for name in ("returncode", "stdout", "stderr")}
    return value


def _text_of(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    try:
        return str(value)
    except Exception:
        return f"<{type(value).__name__}>"
