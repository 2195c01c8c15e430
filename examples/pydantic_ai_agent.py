"""A Pydantic AI agent with Nightlearn. It needs `pip install pydantic-ai-slim`."""

from pydantic_ai import Agent, ModelMessage, ModelResponse, RequestUsage, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

import nightlearn
import shop
from nightlearn.pydantic_ai import Nightlearn


def respond(history: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    results = [str(part.content) for message in history for part in message.parts if isinstance(part, ToolReturnPart)]
    command = shop.next_command(info.instructions or "", results)

    part = ToolCallPart("shell", {"command": command}) if command else TextPart("The tests pass.")
    return ModelResponse([part], usage=RequestUsage(input_tokens=shop.INPUT_TOKENS, output_tokens=shop.OUTPUT_TOKENS))


agent = Agent(FunctionModel(respond), name="coder", instructions=shop.INSTRUCTIONS, tools=[shop.shell])

if __name__ == "__main__":
    for question in shop.questions():
        with nightlearn.task(question, agent_type="coder") as task:
            result = agent.run_sync(question, capabilities=[Nightlearn(task)])
            task.outcome(success="pass" in result.output)
        print(task.advice or "(no advice)")
