"""One run of an agent, from its advice to its outcome."""

import json
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from types import TracebackType
from typing import Any, Literal, TypedDict

from ._http import Reply, Server, escape
from ._outbox import RUNS, Outbox
from ._values import TEXT_LIMIT, VALUE_LIMIT, clip, describe, never_raises, plain

# The server takes a run of 8 MiB and 200,000 values. Past this size, steps keep less, so that a long run still fits.
ROOMY_BYTES = 500_000
TIGHT_TEXT = 600
TIGHT_VALUES = 20


class TaskOptions(TypedDict, total=False):
    """What may be said of a task besides its text."""

    agent_type: str
    """The name that the agent learns under. With candidates, it is the choice when the server is away."""
    candidates: Sequence[str]
    """Agent types for the router to choose from. Task.agent_type has its choice."""
    task_type: str
    task_id: str
    """Joins the retries of one task, which get the same draw and count as one piece of evidence."""
    agent_id: str
    conversation_id: str
    """Joins the tasks of an agent that remembers its earlier advice."""
    attributes: Mapping[str, str | float | bool]
    """Short facts that a lesson may depend on, such as the framework."""
    record: bool
    """False if the run reaches the server as a trace. Put Task.span_attributes on its span."""


class Task:
    """A context, for `with` or `async with`. Entering it asks for advice, and leaving it records the run.

    An exception that leaves the context marks the run as failed, and goes on its way.
    """

    def __init__(self, server: Server, outbox: Outbox, text: str, options: TaskOptions) -> None:
        self.text = text
        self.id = str(uuid.uuid4())
        """The run's id on the server."""
        self.agent_type = options.get("agent_type") or next(iter(options.get("candidates") or ()), "agent")
        self.advice = ""
        """The text for the prompt. It is empty if there is no advice, or no answer in time."""
        self.patterns: list[dict[str, Any]] = []
        """The lessons that the advice is made of."""

        self._server = server
        self._outbox = outbox
        self._options = options
        self._input = plain({"task": text, **(options.get("attributes") or {})})
        # All of a task's recalls must share one draw, so it always has an id.
        self._task_id = str(options.get("task_id") or self.id)
        self._route_id = ""
        self._recall_ids: list[str] = []

        self._lock = threading.Lock()
        self._steps: list[Reply] = []
        self._step_bytes = 0
        self._execution: Reply = {}
        self._outcome: Reply = {}
        self._errors: list[str] = []
        self._ended = False
        self._start_clock()

    def __enter__(self) -> "Task":
        deadline = self._server.deadline()
        if self._options.get("candidates"):
            self._take_route(self._server.ask("route", self._route_question(), deadline))

        self._take_advice(self._server.ask("recall", self._recall_question(), deadline))
        return self

    async def __aenter__(self) -> "Task":
        deadline = self._server.deadline()
        if self._options.get("candidates"):
            self._take_route(await self._server.ask_async("route", self._route_question(), deadline))

        self._take_advice(await self._server.ask_async("recall", self._recall_question(), deadline))
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._end(error)

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._end(error)

    def with_advice(self, instructions: str | None) -> str:
        """Returns an agent's instructions, followed by the advice if there is any."""
        return "\n\n".join(part for part in (instructions, self.advice) if part)

    def advice_for(self, action: str, input: object = None, *, error: object = None) -> str:
        """Returns the warnings about a step that is about to be taken or, given its error, how that was mended."""
        question = self._step_question(action, input, error)
        return self._quote(self._server.ask("recall", question, self._server.deadline()))

    async def advice_for_async(self, action: str, input: object = None, *, error: object = None) -> str:
        """Is advice_for, without blocking the event loop."""
        question = self._step_question(action, input, error)
        return self._quote(await self._server.ask_async("recall", question, self._server.deadline()))

    @never_raises
    def step(self, action: str, input: object = None, *, output: object = None, error: object = None) -> None:
        """Records a tool call. It failed if it has an error, or if the server finds a failure in its output.

        The server keeps both ends of a command's output.
        Of a read file or another tool's result, it keeps only a failure.
        """
        roomy = self._step_bytes < ROOMY_BYTES
        limits = (TEXT_LIMIT, VALUE_LIMIT) if roomy else (TIGHT_TEXT, TIGHT_VALUES)

        step = _present(action=str(action), input=plain(input, *limits))
        if error is not None and (failure := describe(error)):
            step["error"] = clip(failure, limits[0])
        elif output is not None:
            step["output"] = plain(output, *limits)

        with self._lock:
            self._steps.append(step)
            self._step_bytes += len(json.dumps(step))

    @never_raises
    def usage(self, *, tokens: float | None = None, cost_usd: float | None = None) -> None:
        """Adds to what the run has used."""
        with self._lock:
            for name, amount in _present(tokens=tokens, cost_usd=cost_usd).items():
                self._outcome[name] = self._outcome.get(name, 0) + float(amount)

    @never_raises
    def outcome(
        self,
        *,
        success: bool | None = None,
        quality_score: float | None = None,
        user_feedback: Literal["positive", "negative", "neutral"] | None = None,
    ) -> None:
        """Says how the task went, during it or afterwards. Without this it is unknown. A score is from 0 to 1."""
        verdict = _present(success=None if success is None else bool(success))
        score = None if quality_score is None else plain(float(quality_score))
        grades = _present(quality_score=score, user_feedback=user_feedback)

        with self._lock:
            self._execution.update(verdict)
            self._outcome.update(grades)
            if self._ended and self._is_recorded():
                self._outbox.put(f"{RUNS}/{escape(self.id)}/outcome", json.dumps(verdict | grades).encode())

    @property
    def span_attributes(self) -> dict[str, str]:
        """What ties an OpenTelemetry trace to this task's advice and route."""
        attributes = _present(
            task=clip(str(self.text)),
            agent_type=self.agent_type,
            task_type=self._options.get("task_type"),
            task_id=self._task_id,
            recall_id=" ".join(self._recall_ids),
            route_id=self._route_id,
        )
        return {f"nightlearn.{name}": value for name, value in attributes.items()}

    def _start_clock(self) -> None:
        self._began_at = datetime.now(timezone.utc)
        self._began = time.monotonic()

    def _is_recorded(self) -> bool:
        return self._options.get("record", True)

    def _identity(self) -> Reply:
        identity = _present(
            agentType=self.agent_type,
            agentId=self._options.get("agent_id"),
            taskType=self._options.get("task_type"),
            taskId=self._task_id,
        )
        return {name: str(value) for name, value in identity.items()}

    def _route_question(self) -> Reply:
        candidates = plain(self._options["candidates"], value_limit=1001)
        return _present(taskType=self._identity().get("taskType"), input=self._input, candidates=candidates)

    def _conversation_id(self) -> str:
        return str(self._options.get("conversation_id") or "")

    def _recall_question(self) -> Reply:
        return self._identity() | _present(input=self._input, conversationId=self._conversation_id())

    def _step_question(self, action: str, input: object, error: object) -> Reply:
        question = self._recall_question() | {"step": _present(action=str(action), input=plain(input))}
        if error is not None:
            question |= {"error": clip(describe(error)), "errorOnly": True}
        return question

    def _take_route(self, route: Reply) -> None:
        self.agent_type = route.get("agentType") or self.agent_type
        self._route_id = route.get("routeId") or ""

    def _take_advice(self, advice: Reply) -> None:
        self.advice = self._quote(advice)
        self.patterns = advice.get("patterns") or []
        self._start_clock()

    def _quote(self, advice: Reply) -> str:
        if recall_id := advice.get("recallId"):
            self._recall_ids.append(str(recall_id))
        return str(advice.get("text") or "")

    @never_raises
    def _end(self, error: BaseException | None) -> None:
        with self._lock:
            if self._ended:
                return
            self._ended = True

            # A cancellation or an interrupt is no Exception, and says nothing of how the agent did.
            if isinstance(error, Exception):
                self._execution.setdefault("success", False)
                self._errors.append(clip(describe(error)))

            if self._is_recorded():
                self._outbox.put(RUNS, json.dumps(self._run()).encode())

    def _run(self) -> Reply:
        duration = round(1000 * (time.monotonic() - self._began))
        return self._identity() | _present(
            id=self.id,
            timestamp=self._began_at.isoformat(),
            recallIds=self._recall_ids,
            routeId=self._route_id,
            execution=self._execution | {"input": self._input, "duration": duration},
            context=_present(errors_encountered=self._errors, conversation_id=self._conversation_id()),
            steps=self._steps,
            outcome=plain(self._outcome),
        )


def _present(**fields: Any) -> Reply:
    """Leaves out what is absent or empty. False and 0 stay."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
