// The holder's real keys, where noVNC alone would get them wrong.

/** @import { Rfb } from "../types.js" */
/** @import { InputQueue } from "./queue.js" */

/**
 * @param {HTMLElement} target the element that noVNC draws in
 * @param {Rfb} rfb
 * @param {InputQueue} input
 * @param {AbortSignal} signal
 */
export function forwardForeignLetters(target, rfb, input, signal) {
  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    const { key, code, shiftKey } = event;
    if (rfb.viewOnly || !/^[^\p{ASCII}]$/u.test(key) || event.metaKey) return;
    const isShortcut = event.ctrlKey && !event.altKey && !event.getModifierState("AltGraph");
    const [, latin] = /^Key([A-Z])$/.exec(code) ?? [];
    if (isShortcut && !latin) return;
    event.stopPropagation();
    event.preventDefault();
    if (isShortcut) {
      // Programs on the screen know a US layout alone, and so not that Ctrl+ф is Ctrl+A.
      const init = { key: shiftKey ? latin : latin.toLowerCase(), code, shiftKey, ctrlKey: true };
      event.target?.dispatchEvent(new KeyboardEvent("keydown", init));
    } else if (!(event.repeat && input.isBusy)) {
      // Xvnc would press the letter before a busy program had read the layout that has it. The server waits.
      input.send({ text: key });
    }
  }
  target.addEventListener("keydown", onKeyDown, { capture: true, signal });
}

/**
 * A key that is down as the focus moves on comes up elsewhere. noVNC would never hear of that.
 * @param {HTMLElement} target
 * @param {AbortSignal} signal
 */
export function releaseKeysOnLeaving(target, signal) {
  /** @type {Set<string>} */
  const down = new Set();
  /** @param {FocusEvent} event */
  function release({ target: canvas }) {
    for (const code of down) canvas?.dispatchEvent(new KeyboardEvent("keyup", { code }));
  }
  target.addEventListener("keydown", ({ code }) => down.add(code), { capture: true, signal });
  target.addEventListener("keyup", ({ code }) => down.delete(code), { capture: true, signal });
  target.addEventListener("focusout", release, { signal });
}
