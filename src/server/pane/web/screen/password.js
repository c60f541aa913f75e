// A field that a password manager can fill, and whose content no browser offers to save for our origin.

import { element } from "../dom.js";

/**
 * It belongs to no form, and stays empty: what is typed never enters it, and what is filled in is taken out at once.
 * @param {Partial<HTMLInputElement>} properties
 * @param {{ontext: (text: string, isWhole: boolean) => void, ondelete: () => void}} handlers
 * @returns {HTMLInputElement}
 */
export function passwordField(properties, { ontext, ondelete }) {
  const field = element("input", { ...properties, type: "password", autocomplete: "current-password" });
  field.setAttribute("form", "none");
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Backspace" || event.metaKey || event.altKey) return;
    event.preventDefault();
    ondelete();
  });
  field.addEventListener("beforeinput", (event) => {
    const isDeletion = event.inputType === "deleteContentBackward";
    if (!event.cancelable || !(isDeletion || event.data)) return;
    event.preventDefault();
    if (isDeletion) ondelete();
    else ontext(withoutLineEnd(event.data ?? ""), isFill(event));
  });
  /** @param {Event} event */
  const take = (event) => {
    const text = field.value;
    if (!text || /** @type {InputEvent} */ (event).isComposing) return;
    field.value = "";
    ontext(text, event.type === "input" && isFill(event));
  };
  field.addEventListener("input", take);
  field.addEventListener("compositionend", take);
  return field;
}

/**
 * @param {Event} event an `input` or a `beforeinput`
 * @returns {boolean} Whether it brings a whole value, as from a password manager.
 */
export function isFill(event) {
  return ["", "insertReplacementText"].includes(/** @type {InputEvent} */ (event).inputType ?? "");
}

/**
 * @param {string} text which may have been copied with the end of its line
 * @returns {string}
 */
function withoutLineEnd(text) {
  return text.replace(/[\r\n]+$/, "");
}
