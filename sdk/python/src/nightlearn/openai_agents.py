"""For the OpenAI Agents SDK.

with nightlearn.task(question, agent_type="coder") as task:
    Runner.run_sync(agent, question, hooks=Recorder(task), run_config=advised(task))
"""

import dataclasses
import inspect
import json
from typing import Any

from agents import Agent, ModelResponse, RunConfig, RunContextWrapper, RunHooks, Tool
from agents.run import CallModelData, ModelInputData

from ._task import Task

# The SDK turns a tool's exception into a result that starts so.
FAILURE = "An error occurred while running the tool"


def advised(task: Task, config: RunConfig | None = None) -> RunConfig:
    """Returns a copy of a configuration that adds the advice to the instructions of each agent in the run."""
    config = config or RunConfig()
    earlier_filter = config.call_model_input_filter

    async def add_advice(call: CallModelData[Any]) -> ModelInputData:
        filtered = earlier_filter(call) if earlier_filter else call.model_data
        data = await filtered if inspect.isawaitable(filtered) else filtered
        return ModelInputData(input=data.input, instructions=task.with_advice(data.instructions) or None)

    return dataclasses.replace(config, call_model_input_filter=add_advice)


class Recorder(RunHooks[Any]):
    """Records local tools' calls, and tokens. If you have hooks of your own, derive them from this class."""

    def __init__(self, task: Task) -> None:
        self._task = task

    async def on_tool_end(self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool, result: object) -> None:
        arguments = _decoded(getattr(context, "tool_arguments", None))
        if isinstance(result, str) and result.startswith(FAILURE):
            self._task.step(tool.name, arguments, error=result.partition("Error: ")[2] or result)
        else:
            self._task.step(tool.name, arguments, output=result)

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse) -> None:
        self._task.usage(tokens=response.usage.total_tokens or None)


def _decoded(arguments: str | None) -> object:
    try:
        return json.loads(arguments or "null")
    except ValueError:
        return arguments
