// An agent of the Vercel AI SDK with Nightlearn. Run `npm ci` in sdk/typescript and here, and then `node agent.ts`.
import { generateText } from "ai";
import { Nightlearn } from "nightlearn";
import { recorder } from "nightlearn/ai";

import { agent, instructions, questions } from "./shop.ts";

const nightlearn = new Nightlearn();

for (const prompt of questions) {
  await nightlearn.task(prompt, { agentType: "coder" }, async (task) => {
    const advised = { instructions: task.withAdvice(instructions), onStepEnd: recorder(task) };
    const { text } = await generateText({ ...agent, ...advised, prompt });
    task.outcome({ success: text.includes("pass") });
    console.log(task.advice || "(no advice)");
  });
}
