"""The example agents, recorded by their frameworks' own OpenTelemetry spans. Nightlearn's client only gets the advice.

    pip install -r requirements.txt
    export OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:7420/v1/projects/default
    FRAMEWORK=langgraph python traced.py

FRAMEWORK is langgraph, openai or pydantic-ai. OTEL_EXPORTER_OTLP_PROTOCOL=grpc chooses gRPC.
"""

import os
from collections.abc import Callable
from contextlib import nullcontext

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc
from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import nightlearn
import shop

Work = Callable[[nightlearn.Task], object]


def with_langgraph() -> Work:
    from langgraph.graph import MessagesState
    from openinference.instrumentation.langchain import LangChainInstrumentor

    from langgraph_agent import graph
    from nightlearn.langchain import messages

    LangChainInstrumentor().instrument()
    return lambda task: graph.invoke(MessagesState(messages=messages(task)))


def with_openai() -> Work:
    from agents import Runner
    from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    from nightlearn.openai_agents import advised
    from openai_agent import agent

    OpenAIAgentsInstrumentor().instrument()
    return lambda task: Runner.run_sync(agent, task.text, run_config=advised(task))


def with_pydantic_ai() -> Work:
    from pydantic_ai import Agent

    from pydantic_ai_agent import agent

    Agent.instrument_all()
    return lambda task: agent.run_sync(task.text, instructions=task.advice)


def main() -> None:
    if "OTEL_EXPORTER_OTLP_ENDPOINT" not in os.environ:
        raise SystemExit("set OTEL_EXPORTER_OTLP_ENDPOINT")

    uses_grpc = os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL") == "grpc"
    exporter = over_grpc.OTLPSpanExporter() if uses_grpc else over_http.OTLPSpanExporter()
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(exporter))
    trace.set_tracer_provider(provider)

    frameworks = {"langgraph": with_langgraph, "openai": with_openai, "pydantic-ai": with_pydantic_ai}
    work = frameworks[os.environ.get("FRAMEWORK", "langgraph")]()

    for question in shop.questions():
        with nightlearn.task(question, agent_type="coder", record=False) as task:
            # The span ties the trace to the advice. Without it the run is learned from, but takes no part in trials.
            span = trace.get_tracer("shop").start_as_current_span("task", attributes=task.span_attributes)
            with nullcontext() if os.environ.get("BARE_SPANS") else span:
                work(task)
        print(task.advice or "(no advice)")

    provider.shutdown()


if __name__ == "__main__":
    main()
