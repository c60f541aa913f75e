// Modal questions. The browser's own `confirm` is blocked in a frame, and would freeze the heartbeat.

import { button, element } from "./dom.js";
import { words } from "./words/index.js";

/**
 * @param {string} action the title, and the label of the button that goes ahead
 * @param {string} detail
 * @param {HTMLElement[]} fields
 * @returns {Promise<boolean>}
 */
export function confirmed(action, detail, ...fields) {
  const dialog = element("dialog", { ariaLabel: action });
  const buttons = [button(words.cancel, () => dialog.close()), element("button", { className: "primary" }, action)];
  const parts = [
    element("h2", {}, action),
    element("p", {}, detail),
    ...fields,
    element("div", { className: "row" }, ...buttons),
  ];
  dialog.append(element("form", { method: "dialog" }, ...parts));
  document.body.append(dialog);
  dialog.showModal();
  // A question about one bot must not be answered on another's page.
  const leave = () => dialog.close();
  window.addEventListener("hashchange", leave);
  return new Promise((resolve) => {
    // The close event comes a frame after the focus has gone back, so the next key would overtake the answer.
    dialog.onsubmit = () => resolve(true);
    dialog.onclose = () => {
      window.removeEventListener("hashchange", leave);
      dialog.remove();
      resolve(false);
    };
  });
}

/** The server's limit. */
const MAX_LINE = 500;

/**
 * Asks for a line of text, which may be left empty.
 * @param {string} action
 * @param {string} detail
 * @param {Partial<HTMLInputElement>} properties those of the field
 * @returns {Promise<string | null>} null if the person cancels
 */
export async function prompted(action, detail, properties) {
  const field = element("input", { maxLength: MAX_LINE, autocomplete: "off", ...properties });
  return (await confirmed(action, detail, field)) ? field.value.trim() : null;
}
