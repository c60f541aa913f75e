// Text and keys that do not come from a real keyboard. The server types them, in the order given.

import { element } from "../dom.js";
import { words } from "../words/index.js";

/** @import { InputQueue } from "./queue.js" */

/** What the hidden field holds before the cursor, so that a soft keyboard always has something to delete. */
const PADDING = " ".repeat(64);

export class Input {
  /** Focusing it brings up a phone's keyboard. */
  field = element("textarea", {
    id: "soft-keyboard",
    ariaLabel: words.keyboard,
    tabIndex: -1,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
    value: PADDING,
  });

  #queue;
  /** The field's text as far as it has been sent. */
  #sent = PADDING;

  /** @param {InputQueue} queue */
  constructor(queue) {
    this.#queue = queue;
    this.field.setAttribute("autocorrect", "off");
    // Many soft keyboards name no key in their key events, so only the text tells what was typed.
    this.field.addEventListener("input", (event) => /** @type {InputEvent} */ (event).isComposing || this.catchUp());
    this.field.addEventListener("compositionend", () => this.catchUp());
    this.field.addEventListener("focus", () => this.#reset());
    this.field.addEventListener("blur", () => this.#reset());
  }

  /** @param {string} text */
  type(text) {
    if (text) this.#queue.send({ text });
  }

  /** @param {string} key by its name in X, such as "ctrl+w" */
  press(key) {
    this.catchUp();
    this.#reset();
    this.#queue.send({ keys: [key] });
  }

  /** Sends what the soft keyboard has written, even a word that it is still composing. */
  catchUp() {
    const [before, now] = [[...this.#sent], [...this.field.value]];
    let same = 0;
    while (same < before.length && before[same] === now[same]) same++;
    // A program deletes a whole emoji or accented letter at one press.
    const deleted = [...new Intl.Segmenter().segment(before.slice(same).join(""))];
    if (deleted.length > 0) this.#queue.send({ keys: deleted.map(() => "BackSpace") });
    this.type(now.slice(same).join(""));
    this.#sent = this.field.value;
    if (this.#sent.endsWith("\n") || this.#sent === "") this.#reset();
  }

  /** It also drops what was typed, which may be a password. */
  #reset() {
    this.field.value = PADDING;
    this.#sent = PADDING;
    this.field.setSelectionRange(PADDING.length, PADDING.length);
  }
}
