import { type Outbox, runsRoute } from "./outbox.js";
import type { Server } from "./server.js";
import { clip, describe, type Limits, plain, usualLimits } from "./values.js";

// The server takes a run of 8 MiB and 200,000 values. Past this size, steps keep less, so that a long run still fits.
const roomyBytes = 500_000;
const tightLimits: Limits = { text: 600, values: 20 };

/** What may be said of a task besides its text. */
export interface TaskOptions {
  /** The name that the agent learns under. With candidates, it is the choice when the server is away. */
  agentType?: string;
  /** Agent types for the router to choose from. Task.agentType has its choice. */
  candidates?: readonly string[];
  taskType?: string;
  /** Joins the retries of one task, which get the same draw and count as one piece of evidence. */
  taskId?: string;
  agentId?: string;
  /** Joins the tasks of an agent that remembers its earlier advice. */
  conversationId?: string;
  /** Short facts that a lesson may depend on, such as the framework. */
  attributes?: Record<string, string | number | boolean>;
  /** False if the run reaches the server as a trace. Put Task.spanAttributes on its span. */
  record?: boolean;
}

/** A step failed if it has an error, or if the server finds a failure in its output. */
export interface StepResult {
  /** The server keeps both ends of a command's output. Of a read file or another tool's result, it keeps only a failure. */
  output?: unknown;
  error?: unknown;
}

export interface Outcome {
  success?: boolean;
  /** From 0 to 1. */
  qualityScore?: number;
  userFeedback?: "positive" | "negative" | "neutral";
}

export interface Usage {
  tokens?: number;
  costUsd?: number;
}

/** A lesson. The server's OpenAPI document has its other fields. */
export interface Pattern {
  id: string;
  description: string;
  status: "trial" | "proven";
  actions: string[];
  avoid: string[];
}

interface Advice {
  recallId: string;
  patterns: Pattern[];
  text: string;
}

interface Route {
  routeId: string;
  agentType: string;
}

/** One run of an agent, from its advice to its outcome. */
export class Task {
  /** The run's id on the server. */
  readonly id: string = crypto.randomUUID();
  readonly text: string;
  agentType: string;
  /** The text for the prompt. It is empty if there is no advice, or no answer in time. */
  advice = "";
  /** The lessons that the advice is made of. */
  patterns: Pattern[] = [];

  readonly #server: Server;
  readonly #outbox: Outbox;
  readonly #options: TaskOptions;
  readonly #input: unknown;
  readonly #recallIds: string[] = [];
  readonly #steps: object[] = [];
  readonly #usage: Usage = {};
  #routeId: string | undefined;
  #stepBytes = 0;
  #outcome: Outcome = {};
  #beganAt = new Date();
  #began = performance.now();
  #ended = false;

  private constructor(server: Server, outbox: Outbox, text: string, options: TaskOptions) {
    this.text = text;
    this.agentType = options.agentType ?? options.candidates?.[0] ?? "agent";
    this.#server = server;
    this.#outbox = outbox;
    this.#options = options;
    this.#input = plain({ task: text, ...options.attributes });
  }

  /** @internal Use Nightlearn.task or Nightlearn.start. */
  static async start(server: Server, outbox: Outbox, text: string, options: TaskOptions): Promise<Task> {
    const task = new Task(server, outbox, text, options);
    const deadline = server.deadline();

    const { candidates, taskType } = options;
    if (candidates?.length) {
      const route = await server.ask<Route>("route", { taskType, input: task.#input, candidates }, deadline);
      task.agentType = route.agentType ?? task.agentType;
      task.#routeId = route.routeId;
    }

    const advice = await task.#recall({}, deadline);
    task.advice = advice.text ?? "";
    task.patterns = advice.patterns ?? [];
    task.#beganAt = new Date();
    task.#began = performance.now();
    return task;
  }

  /** Returns an agent's instructions, followed by the advice if there is any. */
  withAdvice(instructions = ""): string {
    return [instructions, this.advice].filter(Boolean).join("\n\n");
  }

  /** Returns the warnings about a step that is about to be taken or, given its error, how that was mended. */
  async adviceFor(action: string, input?: unknown, { error }: Pick<StepResult, "error"> = {}): Promise<string> {
    const failure = error == null ? {} : { error: clip(describe(error)), errorOnly: true };
    const advice = await this.#recall({ step: { action, input: plain(input) }, ...failure }, this.#server.deadline());
    return advice.text ?? "";
  }

  /** Records a tool call. */
  step(action: string, input?: unknown, { output, error }: StepResult = {}): void {
    const limits = this.#stepBytes < roomyBytes ? usualLimits : tightLimits;
    const failure = error == null ? "" : clip(describe(error), limits.text);
    const result = failure ? { error: failure } : { output: plain(output, limits) ?? undefined };

    const step = { action: String(action), input: plain(input, limits), ...result };
    this.#steps.push(step);
    this.#stepBytes += JSON.stringify(step).length;
  }

  /** Adds to what the run has used. */
  usage(usage: Usage): void {
    for (const name of ["tokens", "costUsd"] as const) {
      const amount = usage[name];
      if (amount !== undefined && Number.isFinite(amount)) {
        this.#usage[name] = (this.#usage[name] ?? 0) + amount;
      }
    }
  }

  /** Says how the task went, during it or afterwards. Without this it is unknown. */
  outcome(outcome: Outcome): void {
    this.#outcome = {
      success: outcome.success ?? this.#outcome.success,
      qualityScore: outcome.qualityScore ?? this.#outcome.qualityScore,
      userFeedback: outcome.userFeedback ?? this.#outcome.userFeedback,
    };

    if (this.#ended) {
      this.#send(`${runsRoute}/${this.id}/outcome`, { success: this.#outcome.success, ...this.#grades() });
    }
  }

  /** What ties an OpenTelemetry trace to this task's advice and route. */
  get spanAttributes(): Record<string, string> {
    const { agentType, taskType, taskId } = this.#identity();
    const attributes = Object.entries({
      "nightlearn.task": clip(this.text),
      "nightlearn.agent_type": agentType,
      "nightlearn.task_type": taskType ?? "",
      "nightlearn.task_id": taskId,
      "nightlearn.recall_id": this.#recallIds.join(" "),
      "nightlearn.route_id": this.#routeId ?? "",
    });
    return Object.fromEntries(attributes.filter(([, value]) => value !== ""));
  }

  /** Records the run, as failed if it ended in an error. Only the first call counts. */
  end(error?: unknown): void {
    if (this.#ended) {
      return;
    }
    this.#ended = true;

    // A cancellation says nothing of how the agent did.
    const failed = error !== undefined && !(error instanceof Error && error.name === "AbortError");
    this.#send(runsRoute, {
      id: this.id,
      ...this.#identity(),
      timestamp: this.#beganAt,
      recallIds: this.#recallIds,
      routeId: this.#routeId,
      execution: {
        input: this.#input,
        duration: Math.round(performance.now() - this.#began),
        success: this.#outcome.success ?? (failed ? false : undefined),
      },
      context: {
        conversation_id: this.#options.conversationId,
        errors_encountered: failed ? [clip(describe(error))] : undefined,
      },
      steps: this.#steps,
      outcome: { ...this.#grades(), tokens: this.#usage.tokens, cost_usd: this.#usage.costUsd },
    });
  }

  #identity(): { agentType: string; agentId?: string; taskType?: string; taskId: string } {
    // All of a task's recalls must share one draw, so it always has an id.
    const { agentId, taskType, taskId = this.id } = this.#options;
    return { agentType: this.agentType, agentId, taskType, taskId: String(taskId) };
  }

  #grades(): object {
    return { quality_score: this.#outcome.qualityScore, user_feedback: this.#outcome.userFeedback };
  }

  async #recall(moment: object, deadline: AbortSignal): Promise<Partial<Advice>> {
    const question = { ...this.#identity(), conversationId: this.#options.conversationId, input: this.#input, ...moment };
    const advice = await this.#server.ask<Advice>("recall", question, deadline);
    if (advice.recallId) {
      this.#recallIds.push(advice.recallId);
    }
    return advice;
  }

  #send(route: string, record: object): void {
    if (this.#options.record !== false) {
      this.#outbox.put(route, JSON.stringify(record));
    }
  }
}
