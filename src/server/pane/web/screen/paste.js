// Makes the paste key paste whichever was copied last: on this device, or on the screen.

import { words } from "../words/index.js";
import { shortcutKey } from "./chords.js";

/** @import { Bot } from "../bot.js" */
/** @import { Rfb } from "../types.js" */

/** Xvnc ignores a clipboard of over 256 KiB, and the gate closes the link for one. */
const MAX_KB = 250;

const CONTROL = 0xffe3;
const V = 0x76;

/**
 * @param {HTMLElement} target the element that noVNC draws in
 * @param {Rfb} rfb
 * @param {Bot} bot
 * @param {AbortSignal} signal
 */
export function forwardPastes(target, rfb, bot, signal) {
  const { clipboard, input } = bot;
  /** @type {KeyboardEvent | null} */
  let shortcut = null;

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    shortcut = null;
    if (rfb.viewOnly || !(event.ctrlKey || event.metaKey) || event.altKey) return;
    const letter = shortcutKey(event);
    if (letter === "c" || letter === "x") clipboard.noteCopyOnScreen();
    if (letter !== "v") return;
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
    const copies = clipboard.copies;
    input.add({ run: (isVoid) => isVoid || prepare(text, copies) });

    // Shift, which terminals want, is down on the screen already. So is Control, except on a Mac.
    const needsControl = !shortcut.ctrlKey;
    if (needsControl) rfb.sendKey(CONTROL, "ControlLeft", true);
    rfb.sendKey(shortcut.shiftKey ? V - 0x20 : V, "KeyV");
    if (needsControl) rfb.sendKey(CONTROL, "ControlLeft", false);
    shortcut = null;
  }

  /**
   * The keys of the paste wait in the queue meanwhile.
   * @param {string} text
   * @param {number} copies
   */
  async function prepare(text, copies) {
    await clipboard.read();
    if (!clipboard.prefersDevice(text, copies)) return;
    // RFB ends each line with two bytes.
    if (new Blob([text.replaceAll("\n", "\r\n")]).size > MAX_KB * 1000) return input.fail(words.pasteTooLarge(MAX_KB));
    clipboard.notePaste(text);
    input.atOnce(() => rfb.clipboardPasteFrom(text));
  }

  target.addEventListener("keydown", onKeyDown, { capture: true, signal });
  // Where Meta+V is no paste, it would type the letter.
  target.addEventListener("beforeinput", (event) => shortcut && event.preventDefault(), { signal });
  document.addEventListener("paste", onPaste, { signal });
  // noVNC cancels the keys of a copy inside the screen, so those raise neither event.
  for (const type of ["copy", "cut"]) document.addEventListener(type, () => clipboard.noteCopyOnDevice(), { signal });
  window.addEventListener("blur", () => clipboard.noteLeaving(), { signal });
}
