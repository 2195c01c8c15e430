import type { RequestError, Server, Warn } from "./server.js";

export const runsRoute = "experiences";

const batchRecords = 500;
const batchBytes = 1 << 20;
const firstPauseMs = 100;
const longestPauseMs = 10_000;

interface Pending {
  route: string;
  body: string;
  bytes: number;
}

interface Receipt {
  rejected: { error: string }[];
}

export interface OutboxSettings {
  bufferBytes: number;
  flushTimeoutMs: number;
  warn: Warn;
}

/**
 * Holds finished runs until the server has acknowledged them, and sends them in order.
 * Sending twice is safe: a run has its id and its time, so the server knows it for a duplicate.
 */
export class Outbox {
  /** The outboxes that have something to send, which the end of the program waits for. */
  static readonly #busy = new Set<Outbox>();

  static readonly #beforeExit = (): void => {
    for (const outbox of Outbox.#busy) {
      void outbox.#flushOrAbandon();
    }
  };

  static readonly #onExit = (): void => {
    for (const outbox of Outbox.#busy) {
      outbox.#reportLoss("the program ended at once; await flush() before process.exit()");
    }
  };

  dropped = 0;

  readonly #server: Server;
  readonly #settings: OutboxSettings;
  #waiting: Pending[] = [];
  #waitingBytes = 0;
  #inHand = 0;
  #overflowing = false;
  #sending: Promise<void> | undefined;
  #abandoned = new AbortController();
  #hurry: (() => void) | undefined;

  constructor(server: Server, settings: OutboxSettings) {
    this.#server = server;
    this.#settings = settings;
  }

  put(route: string, body: string): void {
    const bytes = Buffer.byteLength(body);
    this.#waiting.push({ route, body, bytes });
    this.#waitingBytes += bytes;
    this.#makeRoom();

    this.#sending ??= this.#sendAll();
  }

  /** Waits until all is sent, and reports whether that happened in time. */
  async flush(timeoutMs = this.#settings.flushTimeoutMs): Promise<boolean> {
    this.#hurry?.();

    let timer: NodeJS.Timeout | undefined;
    await Promise.race([this.#sending, new Promise((resolve) => (timer = setTimeout(resolve, timeoutMs)))]);
    clearTimeout(timer);
    return this.#sending === undefined;
  }

  async #flushOrAbandon(): Promise<void> {
    if (await this.flush()) {
      return;
    }

    this.#reportLoss("the server did not take them before the program ended");
    this.#waiting = [];
    this.#waitingBytes = 0;
    this.#abandoned.abort();
    this.#hurry?.();
  }

  #reportLoss(cause: string): void {
    const lost = this.#waiting.length + this.#inHand;
    this.dropped += lost;
    this.#settings.warn(`${lost} record(s) may be lost: ${cause}`);
  }

  #makeRoom(): void {
    const { bufferBytes, warn } = this.#settings;
    while (this.#waitingBytes > bufferBytes && this.#waiting.length > 1) {
      this.#waitingBytes -= this.#waiting.shift()?.bytes ?? 0;
      this.dropped++;
      if (!this.#overflowing) {
        warn(`the buffer of ${bufferBytes} bytes is full, so the oldest runs are dropped`);
        this.#overflowing = true;
      }
    }
  }

  async #sendAll(): Promise<void> {
    if (Outbox.#busy.size === 0) {
      process.on("beforeExit", Outbox.#beforeExit).on("exit", Outbox.#onExit);
    }
    Outbox.#busy.add(this);

    while (this.#waiting[0]) {
      this.#abandoned = new AbortController();
      await this.#deliver(this.#waiting[0].route, this.#nextBatch());
      this.#inHand = 0;
    }

    this.#sending = undefined;
    this.#overflowing = false;
    Outbox.#busy.delete(this);
    if (Outbox.#busy.size === 0) {
      process.off("beforeExit", Outbox.#beforeExit).off("exit", Outbox.#onExit);
    }
  }

  /** Takes some runs, or one late outcome. */
  #nextBatch(): string {
    const batch: Pending[] = [];
    let bytes = 0;
    for (const record of this.#waiting) {
      const joins = record.route === runsRoute && batch[0]?.route === runsRoute;
      if (batch.length > 0 && (!joins || batch.length === batchRecords || bytes >= batchBytes)) {
        break;
      }
      batch.push(record);
      bytes += record.bytes;
    }

    this.#waiting.splice(0, batch.length);
    this.#waitingBytes -= bytes;
    this.#inHand = batch.length;
    return batch.map((record) => record.body).join("\n");
  }

  /** Tries until the server answers for good. */
  async #deliver(route: string, body: string): Promise<void> {
    const { flushTimeoutMs, warn } = this.#settings;
    const abandoned = this.#abandoned.signal;
    let pauseMs = firstPauseMs;
    let warned = false;

    while (!abandoned.aborted) {
      // A request under way keeps the program alive, so it gets no longer than a flush.
      const attempt = new AbortController();
      const stop = (): void => attempt.abort(new Error("the request took too long"));
      const timer = setTimeout(stop, flushTimeoutMs);
      abandoned.addEventListener("abort", stop);

      let failure: RequestError;
      try {
        const receipt = await this.#server.post<Receipt>(route, body, attempt.signal);
        for (const rejection of receipt.rejected ?? []) {
          this.dropped++;
          warn(`the server rejected a run: ${rejection.error}`);
        }
        return;
      } catch (error) {
        failure = error as RequestError;
      } finally {
        clearTimeout(timer);
        abandoned.removeEventListener("abort", stop);
      }

      if (abandoned.aborted) {
        return;
      }
      if (!failure.passing) {
        this.dropped += this.#inHand;
        warn(`${this.#inHand} record(s) are lost: ${failure.message}`);
        return;
      }
      if (!warned) {
        warn(`runs wait in memory: ${failure.message}`);
        warned = true;
      }

      const jitteredMs = pauseMs * (1 + Math.random() / 2);
      const hurried = await this.#pause(Math.max(jitteredMs, Math.min(failure.retryAfterMs, longestPauseMs)));
      pauseMs = hurried ? firstPauseMs : Math.min(2 * pauseMs, longestPauseMs);
    }
  }

  /** Waits without keeping the program alive, and reports whether a flush cut that short. */
  #pause(ms: number): Promise<boolean> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms, false).unref();
      this.#hurry = () => {
        clearTimeout(timer);
        resolve(true);
      };
    });
  }
}
