// The two tabs that only show: the injected text, and the doctor's findings.

import { sentence } from "../condition.js";
import { button, element } from "../dom.js";
import { words } from "../words/index.js";
import { badge, quiet, section, table } from "./parts.js";

/** @import { Session } from "./types.js" */

const TONES = /** @type {const} */ ({ ok: "good", warning: "fair", problem: "bad" });

/**
 * @param {Session} session
 * @returns {Promise<HTMLElement[]>}
 */
export async function preview({ call, reload }) {
  const { text } = await call("prompt");
  const size = words.dsh.bytes(new TextEncoder().encode(text).length);
  const content = text ? element("pre", {}, text) : quiet(words.dsh.nothingInjected);
  return [section(words.dsh.injected, quiet(`${words.dsh.injectedDetail} ${size}`), content, again(reload))];
}

/**
 * @param {Session} session
 * @returns {Promise<HTMLElement[]>}
 */
export async function diagnostics({ call, reload }) {
  /** @type {{findings: {check: string, level: keyof TONES, detail: string, fix: string | null}[]}} */
  const { findings } = await call("doctor");
  const rows = findings.map(({ check, level, detail, fix }) => [
    element("strong", {}, check),
    badge(words.dsh.levels[level], TONES[level]),
    element("div", {}, fix ? sentence(detail) : detail, ...(fix ? [quiet(fix)] : [])),
  ]);
  return [section(words.dsh.tabs.diagnostics, table(rows), again(reload))];
}

/**
 * @param {() => unknown} reload
 * @returns {HTMLElement}
 */
function again(reload) {
  return element("div", { className: "row" }, button(words.dsh.refresh, reload));
}
