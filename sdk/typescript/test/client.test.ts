import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { test, type TestContext } from "node:test";
import { promisify } from "node:util";

import { recorder } from "../src/ai.js";
import { type ClientOptions, Nightlearn } from "../src/index.js";

type Fault = "hang" | "drop" | [status: number, reply: unknown];

interface Sent {
  [field: string]: unknown;
  execution: { input: { task: string }; success?: boolean };
  steps: { input?: unknown; output?: unknown; error?: string }[];
}

// A busy machine can take longer than the defaults allow.
const patient = { timeoutMs: 60_000, flushTimeoutMs: 60_000 };

/** Starts a server that answers as Nightlearn does, after the faults that are lined up for a route. */
async function setUp(t: TestContext, faults: Record<string, Fault[]> = {}, options: ClientOptions = {}) {
  const requests: { route: string; body: string; token?: string }[] = [];
  const bodies = (route: string) =>
    requests.filter((r) => r.route === route).flatMap((r) => r.body.split("\n").map((line) => JSON.parse(line) as Sent));

  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const route = request.url?.split("/").slice(4).join("/") ?? "";
      requests.push({ route, body, token: request.headers.authorization });

      const replies: Record<string, object> = {
        route: { routeId: "route-1", agentType: "careful" },
        recall: { recallId: `recall-${bodies("recall").length}`, text: "Use make check." },
      };
      const fault = faults[route]?.shift() ?? [200, replies[route] ?? { rejected: [] }];
      if (fault === "drop") {
        response.destroy();
      } else if (fault === "hang") {
        response.write("{");
      } else {
        response.writeHead(fault[0]).end(JSON.stringify(fault[1]));
      }
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const warnings: string[] = [];
  const client = new Nightlearn({ url, token: "secret", ...patient, onWarning: (message) => warnings.push(message), ...options });
  const runs = async () => {
    assert.equal(await client.flush(), true);
    return bodies("experiences");
  };
  return { url, client, requests, bodies, runs, warnings };
}

const idle = () => undefined;

test("a task quotes its route and every recall", async (t) => {
  const { client, runs, bodies, requests } = await setUp(t);

  const answer = await client.task("Fix it", { candidates: ["quick", "careful"] }, async (task) => {
    assert.equal(task.withAdvice("Be brief."), "Be brief.\n\nUse make check.");
    task.step("shell", "make test", { error: "no rule" });
    assert.equal(await task.adviceFor("shell", "make test", { error: "no rule" }), "Use make check.");
    task.step("shell", "make check", { output: "" });
    task.usage({ tokens: 10, costUsd: 0.5 });
    task.usage({ tokens: 5 });
    task.outcome({ success: false });
    task.outcome({ qualityScore: 0 });
    return 42;
  });

  const [run] = await runs();
  assert.equal(answer, 42);
  assert.equal(run?.agentType, "careful");
  assert.equal(run.routeId, "route-1");
  assert.deepEqual(run.recallIds, ["recall-1", "recall-2"]);
  assert.equal(run.execution.success, false);
  assert.deepEqual(run.outcome, { quality_score: 0, tokens: 15, cost_usd: 0.5 });
  assert.deepEqual(run.steps, [
    { action: "shell", input: "make test", error: "no rule" },
    { action: "shell", input: "make check", output: "" },
  ]);
  assert.deepEqual(bodies("recall").map((recall) => recall.taskId), [run.taskId, run.taskId]);
  assert.equal(requests[0]?.token, "Bearer secret");
});

test("an error fails the run, and a cancellation does not", async (t) => {
  const { client, runs } = await setUp(t);
  for (const error of [new RangeError("bad total"), AbortSignal.abort().reason as Error]) {
    await assert.rejects(client.task("Fix it", {}, () => Promise.reject(error)), error);
  }

  const [failed, cancelled] = await runs();
  assert.equal(failed?.execution.success, false);
  assert.deepEqual(failed.context, { errors_encountered: ["RangeError: bad total"] });
  assert.equal(cancelled?.execution.success, undefined);
});

test("an outcome after the task follows its run, and a traced task records nothing", async (t) => {
  const { client, runs, requests } = await setUp(t);
  const traced = await client.task("Fix it", { record: false }, (task) => task);
  assert.equal(traced.spanAttributes["nightlearn.recall_id"], "recall-1");

  const task = await client.start("Fix it");
  task.end();
  task.end();
  task.outcome({ success: true });

  assert.equal((await runs()).length, 1);
  assert.equal(requests.at(-1)?.route, `experiences/${task.id}/outcome`);
  assert.equal(requests.at(-1)?.body, `{"success":true}`);
});

test("a reply that never ends costs one wait", async (t) => {
  const { client, runs, bodies } = await setUp(t, { route: ["hang"] }, { timeoutMs: 200 });
  for (let i = 0; i < 3; i++) {
    const task = await client.task("Fix it", { candidates: ["quick", "careful"] }, (task) => task);
    assert.deepEqual([task.agentType, task.advice], ["quick", ""]);
  }

  assert.equal((await runs()).length, 3);
  assert.ok(bodies("route").length <= 1);
  assert.deepEqual(bodies("recall"), []);
});

test("a run is sent again unchanged until it is acknowledged", async (t) => {
  const { client, runs } = await setUp(t, { experiences: ["drop", [503, "<html>"], [429, {}]] });
  await client.task("Fix it", {}, idle);

  const attempts = await runs();
  assert.deepEqual(attempts, Array(4).fill(attempts[0]));
  assert.equal(client.dropped, 0);
});

test("a refusal is reported with its cause, and not repeated", async (t) => {
  const { client, runs, warnings } = await setUp(t, {
    recall: [[200, []]],
    experiences: [[403, { detail: "wrong scope" }], [200, { rejected: [{ error: "7 > 1" }] }]],
  });
  for (const sent of [1, 2]) {
    await client.task("Fix it", {}, idle);
    assert.equal((await runs()).length, sent);
  }

  assert.match(warnings.join("\n"), /is not Nightlearn\n.*403: wrong scope\n.*7 > 1/);
  assert.equal(client.dropped, 2);
});

test("a full buffer drops the oldest", async (t) => {
  const outage = Array<Fault>(1000).fill([503, {}]);
  const { client, runs } = await setUp(t, { experiences: outage }, { bufferBytes: 1000 });
  for (let i = 0; i < 20; i++) {
    await client.task(`task ${i}`, {}, idle);
  }
  assert.equal(await client.flush(10), false);

  outage.length = 0;
  const texts = new Set((await runs()).map((run) => run.execution.input.task));
  assert.ok(texts.has("task 19") && client.dropped > 0);
  assert.equal(texts.size + client.dropped, 20);
});

test("any value is recorded, and a long run fits the server", async (t) => {
  const { client, runs } = await setUp(t);
  const loop: Record<string, unknown> = {};
  Object.assign(loop, { a: loop, b: loop, c: loop });

  await client.task("Fix it", {}, (task) => {
    const input = { big: 1n, bytes: Buffer.from("hi"), set: new Set([1]), map: new Map([["k", NaN]]) };
    task.step("tool", input, { output: loop });
    input.set.clear();
    task.step("shell", "make", { error: Object.assign(new Error("Command failed"), { code: 2, stderr: "no rule" }) });
    for (let i = 0; i < 2000; i++) {
      task.step("shell", "make", { output: `start${"x".repeat(50_000)}FAIL` });
    }
  });

  const [run] = await runs();
  assert.deepEqual(run?.steps[0]?.input, { big: "1", bytes: "hi", set: [1], map: { k: null } });
  assert.equal(run.steps[1]?.error, "Exit code 2\nno rule");
  assert.match(run.steps.at(-1)?.output as string, /^start.*FAIL$/s);
  assert.ok(JSON.stringify(run).length < 8 << 20);
});

test("the AI SDK's steps become the run's", async (t) => {
  const { client, runs } = await setUp(t);
  await client.task("Fix it", {}, (task) => {
    const content = [
      { type: "tool-call", toolName: "find", input: { id: 1 } },
      { type: "tool-error", toolName: "find", input: { id: 1 }, error: new Error("no such order") },
      { type: "tool-result", toolName: "list", input: {}, output: [2] },
    ];
    recorder(task)({ content, usage: { totalTokens: 30 } });
  });

  const [run] = await runs();
  assert.deepEqual(run?.outcome, { tokens: 30 });
  assert.deepEqual(run.steps, [
    { action: "find", input: { id: 1 }, error: "no such order" },
    { action: "list", input: {}, output: [2] },
  ]);
});

function program(options: ClientOptions, ending = "") {
  const source = `
    const { Nightlearn } = await import(${JSON.stringify(new URL("../src/index.js", import.meta.url))});
    await new Nightlearn(${JSON.stringify(options)}).task("Fix it", {}, () => {});
    ${ending}`;
  return promisify(execFile)(process.execPath, ["--input-type=module", "--eval", source], { timeout: 60_000 });
}

test("the exit flushes", async (t) => {
  const { url, bodies } = await setUp(t, { experiences: [[503, {}], [503, {}]] });
  const { stderr } = await program({ url, ...patient });

  assert.equal(bodies("experiences").length, 3);
  assert.doesNotMatch(stderr, /lost/);
});

test("the exit gives up, and says so", async (t) => {
  const { url } = await setUp(t, { experiences: Array<Fault>(100).fill("hang") });

  assert.match((await program({ url, flushTimeoutMs: 200 })).stderr, /1 record\(s\) may be lost: the server did not/);
  assert.match((await program({ url }, "process.exit(0)")).stderr, /await flush\(\) before process.exit/);
});
