"""A LangGraph agent with Nightlearn. It needs `pip install langgraph`."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import nightlearn
import shop
from nightlearn.langchain import Recorder, messages


class ScriptedModel(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        instructions = " ".join(message.text for message in messages if message.type == "system")
        command = shop.next_command(instructions, [message.text for message in messages if message.type == "tool"])

        calls = [{"name": "shell", "args": {"command": command}, "id": f"call-{len(messages)}"}] if command else []
        total = shop.INPUT_TOKENS + shop.OUTPUT_TOKENS
        usage = UsageMetadata(input_tokens=shop.INPUT_TOKENS, output_tokens=shop.OUTPUT_TOKENS, total_tokens=total)
        reply = AIMessage("" if command else "The tests pass.", tool_calls=calls, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def agent(state: MessagesState) -> dict[str, Any]:
    return {"messages": [ScriptedModel().invoke([SystemMessage(shop.INSTRUCTIONS), *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("agent", agent)
builder.add_node("tools", ToolNode([shop.shell]))
builder.add_edge(START, "agent")
builder.add_conditional_edges("agent", tools_condition)
builder.add_edge("tools", "agent")
graph = builder.compile()

if __name__ == "__main__":
    for question in shop.questions():
        with nightlearn.task(question, agent_type="coder") as task:
            state = graph.invoke(MessagesState(messages=messages(task)), {"callbacks": [Recorder(task)]})
            task.outcome(success="pass" in state["messages"][-1].text)
        print(task.advice or "(no advice)")
