// What the tabs are made of.

import { sentence } from "../condition.js";
import { element, show } from "../dom.js";
import { describe } from "../rpc.js";
import { words } from "../words/index.js";

/**
 * @param {string} title
 * @param {(Node | false)[]} children
 * @returns {HTMLElement}
 */
export function section(title, ...children) {
  return element("section", {}, element("h2", {}, title), ...children.filter((child) => child !== false));
}

/**
 * @param {string} text
 * @returns {HTMLElement}
 */
export function quiet(text) {
  return element("p", { className: "quiet" }, text);
}

/**
 * The place where an action says how it went.
 * @param {string | null} [problem]
 * @returns {HTMLElement}
 */
export function note(problem) {
  return element("p", { role: "status", className: "bad", hidden: !problem }, sentence(problem ?? ""));
}

/**
 * Shows the error of some work, or the text that it gives.
 * @template T
 * @param {HTMLElement} target
 * @param {() => Promise<T>} work
 * @returns {Promise<T | null>} Null if it has failed.
 */
export async function attempt(target, work) {
  show(target, "");
  try {
    const result = await work();
    target.className = "good";
    if (typeof result === "string") show(target, result);
    return result;
  } catch (error) {
    target.className = "bad";
    show(target, sentence(describe(error) || words.reconnecting));
    return null;
  }
}

/**
 * A switch with a name and a line about it. It goes back if the change fails.
 * @param {{name: string, about: string, checked: boolean, disabled?: boolean, problem?: string | null}} look
 * @param {(isOn: boolean) => Promise<unknown>} change
 * @returns {HTMLElement}
 */
export function toggle({ name, about, checked, disabled = false, problem }, change) {
  const outcome = note(problem);
  const input = element("input", { type: "checkbox", role: "switch", checked, disabled });
  input.onchange = async () => {
    const isOn = input.checked;
    if ((await attempt(outcome, () => change(isOn))) === null) input.checked = !isOn;
  };
  return element("li", {}, element("label", {}, input, element("strong", {}, name)), quiet(about), outcome);
}

/**
 * @param {(Node | string)[][]} rows
 * @returns {HTMLElement}
 */
export function table(rows) {
  const lines = rows.map((cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell))));
  return element("table", {}, element("tbody", {}, ...lines));
}

/**
 * @param {string} text
 * @param {"good" | "fair" | "bad" | "quiet"} tone
 * @returns {HTMLElement}
 */
export function badge(text, tone) {
  return element("span", { className: `badge ${tone}` }, text);
}
