// A real shell tool, and a script that stands in for a language model. The script guesses `make test`, which fails here,
// and then finds `make check`. If its prompt names that, it starts there.
import { exec } from "node:child_process";
import { promisify } from "node:util";

import { stepCountIs, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { z } from "zod";

export const instructions = "You are a careful coding agent.";

export const questions = process.argv.length > 2 ? process.argv.slice(2) : ["Run the tests of the cart"];

const shell = tool({
  description: "Runs a command in the repository, and returns what it printed.",
  inputSchema: z.object({ command: z.string() }),
  execute: async ({ command }) => {
    console.log("$", command);
    const { stdout } = await promisify(exec)(command, { cwd: new URL("..", import.meta.url) });
    return stdout;
  },
});

const model = new MockLanguageModelV4({
  doGenerate: ({ prompt }) => {
    const said = (role: string): string => JSON.stringify(prompt.filter((message) => message.role === role));
    const usage = {
      inputTokens: { total: 100, noCache: 100, cacheRead: 0, cacheWrite: 0 },
      outputTokens: { total: 20, text: 20, reasoning: 0 },
    };

    if (said("tool").includes("passed")) {
      const content = [{ type: "text" as const, text: "The tests pass." }];
      return Promise.resolve({ content, finishReason: { unified: "stop", raw: "stop" }, usage, warnings: [] });
    }

    const knows = said("tool") !== "[]" || said("system").includes("make check");
    const input = JSON.stringify({ command: knows ? "make check" : "make test" });
    const content = [{ type: "tool-call" as const, toolCallId: `call-${prompt.length}`, toolName: "shell", input }];
    return Promise.resolve({ content, finishReason: { unified: "tool-calls", raw: "tools" }, usage, warnings: [] });
  },
});

export const agent = { model, tools: { shell }, stopWhen: stepCountIs(5) };
