"""An agent of the OpenAI Agents SDK with Nightlearn. It needs `pip install openai-agents`."""

import asyncio
import json

import httpx2
from agents import Agent, OpenAIResponsesModel, Runner, function_tool, set_trace_processors
from openai import AsyncOpenAI

import nightlearn
import shop
from nightlearn.openai_agents import Recorder, advised

# By default the SDK sends its traces to OpenAI.
set_trace_processors([])


def respond(request: httpx2.Request) -> httpx2.Response:
    """Answers in place of the Responses API, within this process."""
    asked = json.loads(request.content)
    results = [item["output"] for item in asked["input"] if item.get("type") == "function_call_output"]
    command = shop.next_command(asked["instructions"], results)

    arguments = json.dumps({"command": command})
    call = {"type": "function_call", "call_id": f"call-{len(results)}", "name": "shell", "arguments": arguments}
    text = {"type": "output_text", "text": "The tests pass.", "annotations": []}
    answer = {"type": "message", "id": "answer", "role": "assistant", "status": "completed", "content": [text]}

    total = shop.INPUT_TOKENS + shop.OUTPUT_TOKENS
    usage = {"input_tokens": shop.INPUT_TOKENS, "output_tokens": shop.OUTPUT_TOKENS, "total_tokens": total}
    response = {"id": "response", "model": "scripted", "output": [call if command else answer], "usage": usage}
    return httpx2.Response(200, json=response)


scripted = httpx2.AsyncClient(transport=httpx2.MockTransport(respond))
model = OpenAIResponsesModel("scripted", AsyncOpenAI(api_key="none", base_url="http://127.0.0.1", http_client=scripted))
agent = Agent[None]("coder", instructions=shop.INSTRUCTIONS, model=model, tools=[function_tool(shop.shell)])


async def main() -> None:
    for question in shop.questions():
        async with nightlearn.task(question, agent_type="coder") as task:
            result = await Runner.run(agent, question, hooks=Recorder(task), run_config=advised(task))
            task.outcome(success="pass" in result.final_output)
        print(task.advice or "(no advice)")


if __name__ == "__main__":
    asyncio.run(main())
