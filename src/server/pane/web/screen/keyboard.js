// The holder's real keys. They come to a field of ours, since only a field gets dead keys and an IME's text, and go on to
// noVNC unless it would get them wrong.

import { element } from "../dom.js";
import { words } from "../words/index.js";
import { isComposing, isMacModifier, macChords, shortcutKey } from "./chords.js";

/** @import { Rfb } from "../types.js" */
/** @import { InputQueue } from "./queue.js" */

export class Keyboard {
  /** It shows only while a text is being composed. */
  #field = element("textarea", {
    id: "composer",
    ariaLabel: words.screen,
    tabIndex: -1,
    rows: 1,
    inputMode: "none",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
  });

  #canvas;
  #rfb;
  #input;
  /** @type {Set<string>} The codes of the keys that noVNC has down. */
  #down = new Set();
  #isForwarding = false;

  /**
   * @param {HTMLElement} target the element that noVNC draws in
   * @param {HTMLCanvasElement} canvas
   * @param {Rfb} rfb
   * @param {InputQueue} input
   * @param {AbortSignal} signal
   */
  constructor(target, canvas, rfb, input, signal) {
    this.#canvas = canvas;
    this.#rfb = rfb;
    this.#input = input;
    const field = this.#field;
    target.prepend(field);
    signal.addEventListener("abort", () => field.remove());

    const early = { capture: true, signal };
    target.addEventListener("keydown", (event) => this.#handleDown(event), early);
    target.addEventListener("keyup", (event) => this.#handleUp(event), early);
    target.addEventListener("focus", (event) => this.#handleFocus(event), early);
    target.addEventListener("mousedown", () => this.focus(), early);
    // A key that is down as the focus moves on comes up elsewhere. noVNC would never hear of that.
    target.addEventListener("focusout", () => this.#release(), { signal });
    field.addEventListener("compositionstart", () => field.classList.add("composing"));
    field.addEventListener("compositionend", () => this.#sendText());
    field.addEventListener("input", (event) => /** @type {InputEvent} */ (event).isComposing || this.#sendText());
    // The paste key has been dealt with, and nothing else may paste here.
    field.addEventListener("paste", (event) => event.preventDefault());
  }

  focus() {
    // On a phone, a field with the focus gets a toolbar even with no keyboard.
    const takesText = !this.#rfb.viewOnly && !matchMedia("(pointer: coarse)").matches;
    (takesText ? this.#field : this.#canvas).focus({ preventScroll: true });
  }

  /** @param {FocusEvent} event */
  #handleFocus(event) {
    if (event.target !== this.#canvas) return;
    // When its canvas gets the focus, noVNC 1.7 sends this device's clipboard to the screen.
    event.stopPropagation();
    this.focus();
  }

  /** @param {KeyboardEvent} event */
  #handleDown(event) {
    if (this.#isForwarding || this.#rfb.viewOnly) return;
    event.stopPropagation();
    if (isComposing(event)) return;
    event.preventDefault();
    if (isMacModifier(event)) return;
    const keys = macChords(event);
    const isShortcut = event.ctrlKey && !event.altKey && !event.getModifierState("AltGraph");
    if (keys) {
      if (keys.length > 0 && !(event.repeat && this.#input.isBusy)) this.#input.send({ keys });
    } else if (!/^[^\p{ASCII}]$/u.test(event.key)) {
      this.#forward(event, event.key);
    } else if (isShortcut) {
      const latin = shortcutKey(event) || event.key;
      this.#forward(event, event.shiftKey ? latin.toUpperCase() : latin);
    } else if (!(event.repeat && this.#input.isBusy)) {
      // Xvnc would press the letter before a busy program had read the layout that has it. The server waits.
      this.#input.send({ text: event.key });
    }
  }

  /** @param {KeyboardEvent} event */
  #handleUp(event) {
    if (this.#isForwarding || this.#rfb.viewOnly) return;
    event.stopPropagation();
    this.#forward(event, event.key);
  }

  /**
   * @param {KeyboardEvent} event
   * @param {string} key
   */
  #forward(event, key) {
    const { type, code, location, repeat, ctrlKey, altKey, shiftKey } = event;
    if (type === "keydown") this.#down.add(code);
    else this.#down.delete(code);
    const [modifierAltGraph, modifierCapsLock, modifierNumLock] = ["AltGraph", "CapsLock", "NumLock"].map((name) =>
      event.getModifierState(name),
    );
    const modifiers = { ctrlKey, altKey, shiftKey, modifierAltGraph, modifierCapsLock, modifierNumLock };
    this.#dispatch(new KeyboardEvent(type, { key, code, location, repeat, ...modifiers }));
  }

  #release() {
    for (const code of this.#down) this.#dispatch(new KeyboardEvent("keyup", { code }));
    this.#down.clear();
  }

  /** @param {KeyboardEvent} event */
  #dispatch(event) {
    this.#isForwarding = true;
    this.#canvas.dispatchEvent(event);
    this.#isForwarding = false;
  }

  #sendText() {
    const text = this.#field.value;
    this.#field.value = "";
    this.#field.classList.remove("composing");
    if (text && !this.#rfb.viewOnly) this.#input.send({ text });
  }
}
