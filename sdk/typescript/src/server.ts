import { describe } from "./values.js";

/** After a question goes unanswered, none is asked for this long. An outage then costs one wait, not one a task. */
const restMs = 5000;

export type Warn = (message: string) => void;

/** A request failed. If the failure is passing, the same request may work later. */
export class RequestError extends Error {
  constructor(
    message: string,
    readonly passing: boolean,
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

interface Problem {
  detail?: string;
  errors?: { location: string; message: string }[];
}

export interface ServerSettings {
  url: string;
  project: string;
  token: string;
  timeoutMs: number;
  warn: Warn;
}

/** Makes requests to one project of one server. */
export class Server {
  readonly #settings: ServerSettings;
  #restingUntil = 0;

  constructor(settings: ServerSettings) {
    this.#settings = settings;
  }

  /** Makes one attempt, and throws only RequestError. */
  async post<Reply>(route: string, body: string, signal: AbortSignal): Promise<Partial<Reply>> {
    const { url, project, token } = this.#settings;

    let response: Response;
    let text: string;
    try {
      const address = `${url.replace(/\/+$/, "")}/v1/projects/${encodeURIComponent(project)}/${route}`;
      const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
      response = await fetch(address, { method: "POST", headers, body, signal });
      text = await response.text();
    } catch (error) {
      const cause = error instanceof Error ? (error.cause ?? error) : error;
      throw new RequestError(`no answer from Nightlearn at ${url}: ${describe(cause)}`, true);
    }

    const reply = objectIn(text);
    if (!response.ok) {
      throw refusal(response, reply ?? {});
    }
    if (!reply) {
      throw new RequestError(`what answers at ${url} is not Nightlearn`, false);
    }
    return reply;
  }

  /** Returns the signal that ends a wait which begins now. */
  deadline(): AbortSignal {
    return AbortSignal.timeout(this.#settings.timeoutMs);
  }

  /** Returns the answer, or an empty one if there is none by the deadline. */
  async ask<Reply>(route: string, question: object, deadline: AbortSignal): Promise<Partial<Reply>> {
    if (performance.now() < this.#restingUntil) {
      return {};
    }

    try {
      return await this.post<Reply>(route, JSON.stringify(question), deadline);
    } catch (error) {
      if (error instanceof RequestError && error.passing) {
        this.#restingUntil = performance.now() + restMs;
      }
      this.#settings.warn(`going on without ${route}: ${(error as Error).message}`);
      return {};
    }
  }
}

/** A proxy's error page is no JSON, and then the status has to do. */
function objectIn(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return value !== null && typeof value === "object" && !Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function refusal(response: Response, problem: Problem): RequestError {
  const fields = Array.isArray(problem.errors) ? problem.errors : [];
  const causes = [problem.detail ?? response.statusText, ...fields.map((field) => `${field.location}: ${field.message}`)];

  const passing = [408, 429, 502, 503, 504].includes(response.status);
  const retryAfterMs = 1000 * (Number(response.headers.get("Retry-After")) || 0);
  return new RequestError(`the server answered ${response.status}: ${causes.join("; ")}`, passing, retryAfterMs);
}
