import type { Task } from "./task.js";

/** What is read of the Vercel AI SDK's StepResult. It is spelled out so that this package does not depend on that one. */
export interface ModelStep {
  content: readonly { type: string; toolName?: string; input?: unknown; output?: unknown; error?: unknown }[];
  usage: { totalTokens?: number | undefined };
}

/**
 * Returns a callback that records tool calls and tokens. Give it as `onStepEnd` to generateText, streamText or an agent.
 * Before version 7 of the AI SDK, that option is `onStepFinish`.
 */
export function recorder(task: Task): (step: ModelStep) => void {
  return ({ content, usage }) => {
    for (const { type, toolName = "tool", input, output, error } of content) {
      if (type === "tool-result") {
        task.step(toolName, input, { output });
      } else if (type === "tool-error") {
        task.step(toolName, input, { error: error ?? "failed" });
      }
    }
    task.usage({ tokens: usage.totalTokens });
  };
}
