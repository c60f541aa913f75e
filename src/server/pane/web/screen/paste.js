// Makes the paste key paste this computer's clipboard into the screen.

import { words } from "../words/index.js";

/** @import { Rfb } from "../types.js" */

/** Xvnc ignores a clipboard of over 256 KiB, and the gate closes the link for one. */
const MAX_KB = 250;

const CONTROL = 0xffe3;
const V = 0x76;
/** What noVNC sends for the left and right Command keys. */
const COMMAND_KEYS = /** @type {const} */ ([
  [0xffe9, "MetaLeft"],
  [0xffeb, "MetaRight"],
]);

/**
 * @param {HTMLElement} target the element that noVNC draws in
 * @param {Rfb} rfb
 * @param {AbortSignal} signal
 * @param {(notice: string) => void} tell
 */
export function forwardPastes(target, rfb, signal, tell) {
  /** The last copy was made inside the screen, so that is what the person means to paste. */
  let copiedInside = false;
  /** @type {KeyboardEvent | null} */
  let shortcut = null;

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (rfb.viewOnly || !(event.ctrlKey || event.metaKey) || event.altKey) return;
    const letter = /^[a-z]$/i.test(event.key) ? event.key.toLowerCase() : event.code.replace("Key", "").toLowerCase();
    if (event.ctrlKey && (letter === "c" || letter === "x")) copiedInside = true;
    if (letter !== "v" || (copiedInside && event.ctrlKey)) return;
    // noVNC would cancel the key, and only a key that is not cancelled raises a paste event.
    event.stopImmediatePropagation();
    shortcut = event;
  }

  /** @param {ClipboardEvent} event */
  function onPaste(event) {
    // Chromium raises two paste events for Ctrl+Shift+V.
    if (!shortcut || document.activeElement !== shortcut.target) return;
    event.preventDefault();
    const text = event.clipboardData?.getData("text/plain") ?? "";
    // RFB ends each line with two bytes.
    if (new Blob([text.replaceAll("\n", "\r\n")]).size > MAX_KB * 1000) return tell(words.pasteTooLarge(MAX_KB));
    if (text) rfb.clipboardPasteFrom(text);

    // Shift, which terminals want, is down on the screen already. So is Control, except on a Mac.
    const needsControl = !shortcut.ctrlKey;
    if (shortcut.metaKey) for (const [keysym, code] of COMMAND_KEYS) rfb.sendKey(keysym, code, false);
    if (needsControl) rfb.sendKey(CONTROL, "ControlLeft", true);
    rfb.sendKey(shortcut.shiftKey ? V - 0x20 : V, "KeyV");
    if (needsControl) rfb.sendKey(CONTROL, "ControlLeft", false);
    shortcut = null;
  }

  function onCopyOutside() {
    copiedInside = false;
  }

  target.addEventListener("keydown", onKeyDown, { capture: true, signal });
  document.addEventListener("paste", onPaste, { signal });
  // noVNC cancels the keys of a copy inside the screen, so those raise neither event.
  for (const type of ["copy", "cut"]) document.addEventListener(type, onCopyOutside, { signal });
  window.addEventListener("blur", onCopyOutside, { signal });
}
