// Written by `nightlearn connect opencode`, which replaces any change.
// It hands opencode's events to Nightlearn's hook, and applies the replies. All decisions are the hook's.
import { spawn } from "node:child_process";

/** @type {[string, ...string[]]} */
const command = ["nightlearn", "hook", "opencode"];
const limitMs = 5000;
// A turn may get the user's reason for a refusal from the next one, so the hook is sent more than the last.
const sentTurns = 3;

/**
 * @typedef {{ context?: string, stop?: string, notice?: string }} Reply
 * @typedef {{ id: string, parentID?: string }} Session
 * @typedef {{ id: string, type: string, text?: string, synthetic?: boolean, sessionID: string, messageID: string, tool?: string, state?: State }} Part
 * @typedef {{ status: string, input?: unknown, error?: string }} State
 * @typedef {{ info: { role: string }, parts: Part[] }} Message
 * @typedef {{ path: { id: string } }} ById
 * @typedef {{
 *   session: { get(at: ById): Promise<{ data?: Session }>, messages(at: ById): Promise<{ data?: Message[] }> },
 *   tui: { showToast(toast: { body: object }): Promise<unknown> },
 *   app: { log(entry: { body: object }): Promise<unknown> },
 * }} Client
 */

/**
 * @param {object} event
 * @returns {Promise<{ reply: string, problems: string }>}
 */
function runHook(event) {
  return new Promise((resolve) => {
    const [program, ...args] = command;
    const hook = spawn(program, args, { timeout: limitMs });

    let reply = "";
    let problems = "";
    hook.stdout.setEncoding("utf8").on("data", (text) => (reply += String(text)));
    hook.stderr.setEncoding("utf8").on("data", (text) => (problems += String(text)));
    hook.stdin.on("error", (error) => (problems += error.message));
    hook.on("error", (error) => resolve({ reply: "", problems: error.message }));
    hook.on("close", () => resolve({ reply, problems }));
    hook.stdin.end(JSON.stringify(event));
  });
}

/**
 * @param {Part[]} parts
 * @returns {string}
 */
function promptOf(parts) {
  return parts
    .filter((part) => part.type === "text" && !part.synthetic)
    .map((part) => part.text)
    .join("\n");
}

/**
 * @param {string} advice
 * @returns {string}
 */
function asNote(advice) {
  return `\n\n<nightlearn>\n${advice}\n</nightlearn>`;
}

/** @param {{ client: Client, directory: string }} plugin */
// eslint-disable-next-line @typescript-eslint/require-await -- opencode expects a promise.
export async function Nightlearn({ client, directory }) {
  /** @type {Map<string, string>} */
  const roots = new Map();
  /** @type {Set<string>} */
  const started = new Set();
  /** @type {Set<Promise<unknown>>} */
  const unfinished = new Set();
  /**
   * The advice on each call that threw, by the id of its part. It is empty if there is none.
   * @type {Map<string, string>}
   */
  const adviceOnErrors = new Map();

  /**
   * A subagent is a session with a parent.
   * @param {string} id
   * @returns {Promise<string>}
   */
  async function rootOf(id) {
    let root = roots.get(id);
    if (root === undefined) {
      const parent = (await client.session.get({ path: { id } })).data?.parentID;
      root = parent ? await rootOf(parent) : id;
      roots.set(id, root);
    }
    return root;
  }

  /**
   * @param {string} id
   * @returns {Promise<object>}
   */
  async function latestTurns(id) {
    const info = (await client.session.get({ path: { id } })).data;
    const messages = (await client.session.messages({ path: { id } })).data ?? [];
    const prompts = messages.flatMap((message, i) => (message.info.role === "user" && promptOf(message.parts) ? [i] : []));
    return { export: { info, messages: messages.slice(prompts.at(-sentTurns) ?? 0) } };
  }

  /**
   * Whatever goes wrong is logged, and never reaches the agent's work.
   * @param {string} name
   * @param {string} id
   * @param {object | Promise<object>} fields
   * @returns {Promise<Reply>}
   */
  async function ask(name, id, fields) {
    try {
      const event = { hook_event_name: name, session_id: id, cwd: directory, ...(await fields), root_id: await rootOf(id) };
      const { reply, problems } = await runHook(event);
      if (problems) {
        await client.app.log({ body: { service: "nightlearn", level: "warn", message: problems } });
      }

      /** @type {unknown} */
      const decoded = JSON.parse(reply || "{}");
      const parsed = /** @type {Reply} */ (decoded);
      if (parsed.notice) {
        await client.tui.showToast({ body: { message: parsed.notice, variant: "warning" } });
      }
      return parsed;
    } catch (error) {
      await client.app.log({ body: { service: "nightlearn", level: "warn", message: String(error) } });
      return {};
    }
  }

  return {
    /**
     * @param {{ sessionID: string }} input
     * @param {{ message: { id: string }, parts: Part[] }} output
     */
    "chat.message": async ({ sessionID }, { message, parts }) => {
      await Promise.all(unfinished);

      const briefing = started.has(sessionID) ? {} : await ask("session.start", sessionID, {});
      started.add(sessionID);
      const advice = await ask("chat.message", sessionID, { prompt: promptOf(parts) });

      const text = [briefing.context, advice.context].filter(Boolean).join("\n\n");
      const last = parts.at(-1);
      if (text && last) {
        // Parts are ordered by their ids.
        parts.push({ id: last.id + "n", sessionID, messageID: message.id, type: "text", text, synthetic: true });
      }
    },

    /**
     * @param {{ sessionID: string, tool: string }} input
     * @param {{ args: unknown }} output
     */
    "tool.execute.before": async ({ sessionID, tool }, { args }) => {
      const { stop } = await ask("tool.execute.before", sessionID, { tool_name: tool, tool_input: args });
      if (stop) {
        throw new Error(stop);
      }
    },

    /**
     * @param {{ sessionID: string, tool: string, args: unknown }} input
     * @param {{ output?: string, content?: { type: string, text?: string }[] }} result An MCP tool's has content, and no output.
     */
    "tool.execute.after": async ({ sessionID, tool, args }, result) => {
      await Promise.all(unfinished);

      const output = result.output ?? result.content?.map((block) => block.text ?? "").join("\n");
      const { context } = await ask("tool.execute.after", sessionID, { tool_name: tool, tool_input: args, tool_response: { ...result, output } });
      if (context && typeof result.output === "string") {
        result.output += asNote(context);
      } else if (context) {
        result.content?.push({ type: "text", text: asNote(context) });
      }
    },

    /**
     * No callback follows a tool that throws, so its advice is added to the messages on their way to the model.
     * @param {unknown} _
     * @param {{ messages: Message[] }} request
     */
    "experimental.chat.messages.transform": async (_, { messages }) => {
      for (const message of messages) {
        for (const part of message.parts) {
          const { id, sessionID, tool, state } = part;
          if (state?.status !== "error" || !state.error) {
            continue;
          }

          if (message === messages.at(-1) && !adviceOnErrors.has(id)) {
            const reply = await ask("tool.execute.after", sessionID, { tool_name: tool, tool_input: state.input, error: state.error });
            adviceOnErrors.set(id, reply.context ?? "");
          }

          const advice = adviceOnErrors.get(id);
          if (advice) {
            part.state = { ...state, error: state.error + asNote(advice) };
          }
        }
      }
    },

    /** @param {{ event: { type: string, properties: { sessionID: string } } }} input */
    event: ({ event }) => {
      if (event.type !== "session.idle" && event.type !== "session.compacted") {
        return;
      }

      // opencode does not wait for this callback, so the others do.
      const id = event.properties.sessionID;
      const work = ask(event.type, id, event.type === "session.idle" ? latestTurns(id) : {});
      unfinished.add(work);
      void work.finally(() => unfinished.delete(work));
    },

    dispose: () => Promise.all(unfinished),
  };
}
