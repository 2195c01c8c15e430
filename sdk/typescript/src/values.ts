export interface Limits {
  text: number;
  values: number;
}

export const usualLimits: Limits = { text: 8000, values: 500 };

const depthLimit = 12;

/** Keeps both ends, since a failure is told at the start or at the end of an output. */
export function clip(text: string, limit = usualLimits.text): string {
  return text.length <= limit ? text : `${text.slice(0, limit / 2)}\n…\n${text.slice(-limit / 2)}`;
}

/** Words an error. A failed child process is known by what it printed. */
export function describe(error: unknown): string {
  if (!(error instanceof Error)) {
    const value = plain(error);
    return typeof value === "string" ? value : JSON.stringify(value ?? null);
  }

  const { stdout, stderr, status, code } = error as Error & Record<string, unknown>;
  const streams = [stdout, stderr].map((stream) => plain(stream));
  const printed = streams.filter((stream) => typeof stream === "string" && stream !== "").join("\n");
  const exitCode = status ?? code;
  if (printed && typeof exitCode === "number") {
    return `Exit code ${exitCode}\n${printed}`;
  }
  return error.name === "Error" && error.message ? error.message : String(error);
}

/** Returns a copy of bounded size that JSON can hold, so that a later change to the value changes no record. */
export function plain(value: unknown, limits = usualLimits): unknown {
  let left = limits.values;

  function copy(item: unknown, depth: number): unknown {
    left--;

    if (typeof item === "string") {
      return clip(item, limits.text);
    }
    if (typeof item === "bigint" || item instanceof Error) {
      return clip(String(item), limits.text);
    }
    if (item instanceof Uint8Array) {
      return clip(new TextDecoder().decode(item), limits.text);
    }
    if (item === null || typeof item !== "object") {
      return typeof item === "function" || typeof item === "symbol" ? undefined : item;
    }
    if (depth === depthLimit) {
      return "…";
    }
    if ("toJSON" in item && typeof item.toJSON === "function") {
      return copy((item as { toJSON(): unknown }).toJSON(), depth + 1);
    }

    const isList = Array.isArray(item) || item instanceof Set;
    const entries: Iterable<[unknown, unknown]> = isList || item instanceof Map ? item.entries() : Object.entries(item);
    const copies: [string, unknown][] = [];
    for (const [key, each] of entries) {
      if (left <= 0) {
        break;
      }
      copies.push([isList ? "" : String(key), copy(each, depth + 1)]);
    }
    return isList ? copies.map(([, each]) => each) : Object.fromEntries(copies);
  }

  try {
    return copy(value, 0);
  } catch (error) {
    // A getter or a toJSON threw.
    return `unreadable: ${error instanceof Error ? error.message : typeof error}`;
  }
}
