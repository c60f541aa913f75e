// A phone's keyboard. Its text comes to hidden fields of ours, each of which raises another kind of keyboard, and the
// server types it on the screen.

import { element } from "../dom.js";
import { words } from "../words/index.js";
import { chordsOf, isComposing } from "./chords.js";
import { isFill, passwordField } from "./password.js";

/** @import { Field } from "../types.js" */
/** @import { InputQueue } from "./queue.js" */
/** @typedef {Pick<Field, "kind" | "mode">} Purpose */

/** What the field for free text holds before the cursor, so that a keyboard always has something to delete. */
const PADDING = " ".repeat(64);

/** @type {Record<string, AutoFill>} What has the phone suggest a user name, a code that has just come, or a card. */
const AUTOCOMPLETE = { username: "username", code: "one-time-code", card: "cc-number" };

/** @type {Purpose} */
const ANY_TEXT = { kind: "text", mode: "text" };

export class SoftKeyboard {
  root = element("div", { id: "soft-keyboard" });
  /** @type {Purpose | null} What it is up for. It is null while it is down. */
  purpose = null;

  #queue;
  #text;
  #fillable;
  #password;
  /** The text of the field that has the focus, as far as it has been sent. */
  #sent = "";

  /** @param {InputQueue} queue */
  constructor(queue) {
    this.#queue = queue;
    const common = {
      ariaLabel: words.keyboard,
      tabIndex: -1,
      autocapitalize: "off",
      spellcheck: false,
      disabled: true,
    };
    this.#text = element("textarea", { ...common, autocomplete: "off" });
    this.#fillable = element("input", common);
    this.#password = passwordField(common, {
      ontext: (text, isWhole) => (isWhole ? this.#replace(text) : this.type(text)),
      ondelete: () => this.press("BackSpace"),
    });
    for (const field of [this.#text, this.#fillable]) {
      field.setAttribute("autocorrect", "off");
      // Many keyboards name no key in their key events, so only the text tells what was typed.
      field.addEventListener("input", (event) => this.#handleInput(event));
      field.addEventListener("compositionend", () => this.catchUp());
    }
    this.root.append(this.#text, this.#fillable, this.#password);
    this.root.addEventListener("keydown", (event) => this.#handleKey(event));
    this.root.addEventListener("focusout", () => {
      this.#finish();
      this.purpose = null;
    });
  }

  /** @param {Purpose} purpose iOS obeys only within a touch, or while the keyboard is up already. */
  raise({ kind, mode } = ANY_TEXT) {
    const field = kind === "password" ? this.#password : kind === "text" ? this.#text : this.#fillable;
    // A keyboard changes its kind only when a field gets the focus.
    field.blur();
    Object.assign(field, { disabled: false, inputMode: mode });
    if (field === this.#fillable) field.autocomplete = AUTOCOMPLETE[kind];
    field.focus({ preventScroll: true });
    // A password manager must fill no other.
    for (const other of [this.#text, this.#fillable, this.#password]) other.disabled = other !== field;
    this.purpose = { kind, mode };
    this.#reset();
  }

  lower() {
    this.#field?.blur();
  }

  /** @param {string} text */
  type(text) {
    if (text) this.#queue.send({ text });
  }

  /** @param {string[]} keys each by its name in X, such as "ctrl+w" */
  press(...keys) {
    this.#finish();
    if (keys.length > 0) this.#queue.send({ keys });
  }

  /** Sends what the keyboard has written, even a word that it is still composing. */
  catchUp() {
    const field = this.#field;
    if (!field || field === this.#password) return;
    const [before, now] = [[...this.#sent], [...field.value]];
    let same = 0;
    while (same < before.length && before[same] === now[same]) same++;
    // A program deletes a whole emoji or accented letter at one press.
    const deleted = [...new Intl.Segmenter().segment(before.slice(same).join(""))];
    if (deleted.length > 0) this.#queue.send({ keys: deleted.map(() => "BackSpace") });
    this.type(now.slice(same).join(""));
    this.#sent = field.value;
    if (this.#sent.endsWith("\n") || this.#sent === "") this.#reset();
  }

  /** @returns {HTMLInputElement | HTMLTextAreaElement | undefined} The one that is in use. */
  get #field() {
    return this.purpose ? [this.#text, this.#fillable, this.#password].find((field) => !field.disabled) : undefined;
  }

  /** @param {Event} event */
  #handleInput(event) {
    if (event.target === this.#fillable && isFill(event)) {
      this.#replace(this.#fillable.value);
      this.#reset();
    } else if (!(/** @type {InputEvent} */ (event).isComposing)) {
      this.catchUp();
    }
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    if (event.defaultPrevented || isComposing(event)) return;
    const hasNothingToDelete = event.key === "Backspace" && this.#field?.value === "";
    const keys = chordsOf(event) ?? (hasNothingToDelete ? ["BackSpace"] : undefined);
    if (!keys) return;
    event.preventDefault();
    this.press(...keys);
  }

  /** @param {string} text in place of all that the field on the screen has */
  #replace(text) {
    this.#queue.send({ keys: ["ctrl+a"] });
    this.type(text);
  }

  #finish() {
    this.catchUp();
    this.#reset();
  }

  /** It also drops what was typed, which may be a secret. */
  #reset() {
    this.#text.value = PADDING;
    this.#fillable.value = "";
    this.#sent = this.#field?.value ?? "";
    if (this.#field === this.#text) this.#text.setSelectionRange(PADDING.length, PADDING.length);
  }
}
