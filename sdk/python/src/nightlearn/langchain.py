"""For LangGraph and LangChain.

with nightlearn.task(question, agent_type="coder") as task:
    graph.invoke({"messages": messages(task)}, {"callbacks": [Recorder(task)]})
"""

from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import LLMResult

from ._task import Task


def messages(task: Task) -> list[AnyMessage]:
    """Returns the task as its user's message, after a system message with the advice if there is any."""
    advice: list[AnyMessage] = [SystemMessage(task.advice)] if task.advice else []
    return [*advice, HumanMessage(task.text)]


class Recorder(BaseCallbackHandler):
    """Records tool calls and tokens, those of subgraphs too. LangChain logs a callback's faults, and raises none."""

    # Nothing here blocks, and an async graph would otherwise hand each call to a thread.
    run_inline = True

    def __init__(self, task: Task) -> None:
        self._task = task
        self._calls: dict[UUID, tuple[str, object]] = {}

    def on_tool_start(
        self,
        serialized: dict[str, Any],
        input_str: str,
        *,
        run_id: UUID,
        inputs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self._calls[run_id] = (serialized.get("name", "tool"), input_str if inputs is None else inputs)

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        call = self._calls.pop(run_id)
        if not isinstance(output, ToolMessage):
            self._task.step(*call, output=output)
        elif output.status == "error":
            self._task.step(*call, error=output.text or "failed")
        else:
            self._task.step(*call, output=output.content)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        call = self._calls.pop(run_id)

        # LangGraph pauses a graph, or hands over to its parent, by raising. It need not be installed.
        is_control_flow = any(kind.__name__ == "GraphBubbleUp" for kind in type(error).__mro__)
        if isinstance(error, Exception) and not is_control_flow:
            self._task.step(*call, error=error)

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        for candidates in response.generations:
            # Each of a prompt's candidates repeats the usage of the whole request.
            message = getattr(candidates[0], "message", None) if candidates else None
            if usage := getattr(message, "usage_metadata", None):
                self._task.usage(tokens=usage["total_tokens"])
