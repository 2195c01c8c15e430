import { Outbox } from "./outbox.js";
import { Server } from "./server.js";
import { Task, type TaskOptions } from "./task.js";

export type { Outcome, Pattern, StepResult, Task, TaskOptions, Usage } from "./task.js";

export interface ClientOptions {
  /** Else NIGHTLEARN_URL, else where `nightlearn up` listens. */
  url?: string;
  /** Else NIGHTLEARN_PROJECT, else "default". */
  project?: string;
  /** Else NIGHTLEARN_TOKEN. It needs the scope "capture". */
  token?: string;
  /** The longest that an agent waits for its route and its advice together. The default is 2,000. */
  timeoutMs?: number;
  /** The longest that a flush, or one request that sends runs, may take. The default is 5,000. */
  flushTimeoutMs?: number;
  /** How much may wait in memory while the server is away; 32 MiB by default. Past it, the oldest runs are dropped. */
  bufferBytes?: number;
  /** Gets each fault, in place of console.warn. */
  onWarning?: (message: string) => void;
}

/**
 * Gives agents Nightlearn's advice, and records what they did, in one project.
 * Nothing here throws because of the server, or waits for it past a deadline.
 */
export class Nightlearn {
  readonly #server: Server;
  readonly #outbox: Outbox;

  constructor(options: ClientOptions = {}) {
    const warn = (message: string): void => {
      try {
        (options.onWarning ?? console.warn)(`nightlearn: ${message}`);
      } catch (error) {
        console.warn(`nightlearn: ${message}; and onWarning threw`, error);
      }
    };

    this.#server = new Server({
      url: options.url || process.env.NIGHTLEARN_URL || "http://127.0.0.1:7420",
      project: options.project || process.env.NIGHTLEARN_PROJECT || "default",
      token: (options.token || process.env.NIGHTLEARN_TOKEN || "").trim(),
      timeoutMs: Math.max(0, Math.ceil(options.timeoutMs ?? 2000)),
      warn,
    });
    this.#outbox = new Outbox(this.#server, {
      bufferBytes: options.bufferBytes ?? 32 << 20,
      flushTimeoutMs: options.flushTimeoutMs ?? 5000,
      warn,
    });
  }

  /**
   * Asks for advice on a task, given as its user worded it, does the work, and records the run.
   * If the work throws, the run is marked as failed and the error goes on its way.
   */
  async task<Result>(
    text: string,
    options: TaskOptions,
    work: (task: Task) => Result | PromiseLike<Result>,
  ): Promise<Result> {
    const task = await this.start(text, options);
    try {
      const result = await work(task);
      task.end();
      return result;
    } catch (error) {
      task.end(error ?? "failed");
      throw error;
    }
  }

  /** Begins a task that outlives a function, as a streamed answer does. Call its end(). */
  start(text: string, options: TaskOptions = {}): Promise<Task> {
    return Task.start(this.#server, this.#outbox, text, options);
  }

  /**
   * Waits for the finished runs to be sent, and reports whether none is left. A program that runs out of work does this
   * by itself. Call it before process.exit(), and before a serverless function returns.
   */
  flush(timeoutMs?: number): Promise<boolean> {
    return this.#outbox.flush(timeoutMs);
  }

  /** How many records the server refused, or the buffer had no room for. */
  get dropped(): number {
    return this.#outbox.dropped;
  }
}
