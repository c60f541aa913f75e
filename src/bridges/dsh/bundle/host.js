// The part of the bundle that runs in DSH itself. It only passes on what `botscreen dsh` prints.

import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

/** @typedef {{command: string, args: string[], env: Record<string, string>}} Invocation */

const PROVIDER = "hermes";
/** Below a project's own skills, above those in DSH's home. */
const RANK = 350;

/**
 * @param {any} ctx
 * @param {Invocation} invocation
 */
export function apply(ctx, invocation) {
  ctx.inject(["systemPrompt"], (/** @type {any} */ scope) => addPrompt(scope, invocation));
  ctx.inject(["skills"], (/** @type {any} */ scope) => addSkills(scope, invocation));
  ctx.inject(["connection"], (/** @type {any} */ scope) => addPane(scope, invocation));
}

/**
 * @param {Invocation} invocation
 * @param {string[]} words
 * @returns {[string, string[], object]}
 */
function command({ command, args, env }, ...words) {
  const options = { env: { ...process.env, ...env }, encoding: "utf8", timeout: 30_000, maxBuffer: 64 << 20 };
  return [command, [...args, ...words], options];
}

/**
 * @param {any} ctx
 * @param {Invocation} invocation
 */
function addPrompt(ctx, invocation) {
  const text = () => {
    try {
      return execFileSync(...command(invocation, "prompt"));
    } catch (error) {
      return `The persona and memory of Hermes could not be read. Tell the user: ${error}`;
    }
  };
  // Through a variable, or DSH would take any {{x}} in the text for one.
  ctx.effect(() => ctx.systemPrompt.variable("hermes_context", text));
  ctx.effect(() => ctx.systemPrompt.section({ name: "botscreen", order: 5, text: "{{hermes_context}}" }));
}

/**
 * @param {any} ctx
 * @param {Invocation} invocation
 */
function addSkills(ctx, invocation) {
  /** @type {(...words: string[]) => Promise<string>} */
  const run = async (...words) => (await promisify(execFile)(...command(invocation, "catalog", ...words))).stdout;
  /** @type {(error: unknown) => string} */
  const none = (error) => {
    ctx.logger.warn(`Hermes's skills could not be read: ${error}`);
    return "[]";
  };
  /** @type {(skill: any) => object} */
  const candidate = (skill) => ({
    ...skill,
    provider: PROVIDER,
    source: PROVIDER,
    rank: RANK,
    invocation: { modelInvocable: true, userInvocable: true },
    resourceBase: { kind: "directory", path: skill.folder },
  });
  let listed = "";
  ctx.skills.registerProvider((/** @type {any} */ control) => {
    // DSH keeps the list until it is told otherwise, and Hermes writes new skills as it works.
    ctx.on("agent/pre-step", async (/** @type {unknown} */ _, /** @type {() => unknown} */ next) => {
      if ((await run().catch(none)) !== listed) control.invalidate();
      return next();
    });
    return {
      name: PROVIDER,
      list: async () => {
        listed = await run().catch(none);
        return JSON.parse(listed).map(candidate);
      },
      get: async (/** @type {any} */ skill) => ({ ...skill, content: await run(skill.name) }),
    };
  });
}

/**
 * The pane's server starts when the panel is first opened, and ends with DSH, when its stdin closes.
 * @param {any} ctx
 * @param {Invocation} invocation
 */
function addPane(ctx, invocation) {
  /** @type {Map<string, {child: any, answer: Promise<string>}>} By the origin that may frame it. */
  const servers = new Map();
  /** @param {string} origin */
  const start = (origin) => {
    const [program, words, options] = command(invocation, "pane", `--frame-origin=${origin}`);
    const child = spawn(program, words, { ...options, timeout: 0, stdio: ["pipe", "pipe", "inherit"] });
    const ended = once(child, "close").then(() => Promise.reject(new Error("botscreen ended; see DSH's log")));
    const answer = Promise.race([once(createInterface(child.stdout), "line"), ended]).then(String);
    ended.catch(() => servers.delete(origin));
    return { child, answer: answer.catch((error) => JSON.stringify({ error: error.message })) };
  };
  ctx.effect(() => () => {
    for (const { child } of servers.values()) child.stdin.end();
  });
  // DSH lets only its signed-in owner reach this route.
  ctx.connection.fetch.register({
    path: "/api/botscreen/pane",
    methods: ["POST"],
    requestBody: "buffered",
    fetch: async (/** @type {Request} */ request) => {
      const origin = await request.text();
      const server = servers.get(origin) ?? start(origin);
      servers.set(origin, server);
      return new Response(await server.answer, { headers: { "cache-control": "no-store" } });
    },
  });
}
