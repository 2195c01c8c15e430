// The same agent, recorded by the AI SDK's own OpenTelemetry spans. Nightlearn's client only fetches the advice.
// Set OTEL_EXPORTER_OTLP_ENDPOINT to a project's address, such as http://127.0.0.1:7420/v1/projects/default.
// With LEGACY_SPANS=1 it sends the ai.* spans of the AI SDK's earlier versions.
import { LegacyOpenTelemetry, OpenTelemetry } from "@ai-sdk/otel";
import { trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { generateText, registerTelemetry } from "ai";
import { Nightlearn } from "nightlearn";

import { agent, instructions, questions } from "./shop.ts";

if (!process.env.OTEL_EXPORTER_OTLP_ENDPOINT) {
  throw new Error("set OTEL_EXPORTER_OTLP_ENDPOINT");
}

const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] });
provider.register();
registerTelemetry(process.env.LEGACY_SPANS ? new LegacyOpenTelemetry() : new OpenTelemetry());

const nightlearn = new Nightlearn();
const telemetry = { functionId: "coder" };

for (const prompt of questions) {
  const task = await nightlearn.start(prompt, { agentType: "coder", record: false });

  // The span ties the trace to the advice. Without it the run is still learned from, but takes no part in trials.
  const attributes = process.env.BARE_SPANS ? {} : task.spanAttributes;
  await trace.getTracer("shop").startActiveSpan("task", { attributes }, async (span) => {
    try {
      const { text } = await generateText({ ...agent, instructions: task.withAdvice(instructions), prompt, telemetry });
      span.setAttribute("nightlearn.success", text.includes("pass"));
    } finally {
      span.end();
    }
  });
  console.log(task.advice || "(no advice)");
}

await provider.shutdown();
