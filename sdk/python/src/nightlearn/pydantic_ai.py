"""For Pydantic AI.

with nightlearn.task(question, agent_type="coder") as task:
    agent.run_sync(question, capabilities=[Nightlearn(task)])
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic_ai import ApprovalRequired, CallDeferred, ModelResponse, ModelRetry, RunContext, ToolCallPart
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed, ToolFailedError, ToolRetryError

from ._task import Task

# These carry a tool's message to the model, and their types say nothing of what went wrong.
MESSAGES = (ModelRetry, ToolFailed, ToolFailedError, ToolRetryError)


@dataclass
class Nightlearn(AbstractCapability[Any]):
    """Adds the advice to an agent's instructions, and records its tool calls, tokens and cost."""

    task: Task

    def get_instructions(self) -> str | None:
        return self.task.advice or None

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
        **_: Any,
    ) -> Any:
        try:
            result = await handler(args)
        except (ApprovalRequired, CallDeferred):
            raise
        except Exception as error:
            self._record_failure(call, error)
            raise

        self.task.step(call.tool_name, call.args, output=result)
        return result

    async def on_tool_validate_error(
        self, ctx: RunContext[Any], *, call: ToolCallPart, error: Exception, **_: Any
    ) -> dict[str, Any]:
        self._record_failure(call, error)
        raise error

    async def after_model_request(self, ctx: RunContext[Any], *, response: ModelResponse, **_: Any) -> ModelResponse:
        cost = response.usage.cost
        self.task.usage(tokens=response.usage.total_tokens or None, cost_usd=None if cost is None else float(cost))
        return response

    def _record_failure(self, call: ToolCallPart, error: Exception) -> None:
        self.task.step(call.tool_name, call.args, error=str(error) if isinstance(error, MESSAGES) else error)
