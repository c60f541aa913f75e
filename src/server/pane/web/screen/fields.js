// Has a phone's keyboard follow the fields of the page on the screen. iOS raises a keyboard only within the touch itself,
// so this goes by where the server has last said that the fields are.

/** @import { Bot } from "../bot.js" */
/** @import { Area, Field } from "../types.js" */
/** @import { SoftKeyboard } from "./soft-keyboard.js" */
/** @typedef {{x: number, y: number}} Point */

/** Until this long after a tap, what the server says may be from before it. */
const SETTLE_MS = 1000;

/** A field that gets the focus within this time of a tap has got it from that tap. */
const EFFECT_MS = 2500;

export class Fields {
  #bot;
  #keyboard;
  /** A field has raised the keyboard, which is lowered again once none has the focus. */
  #isFollowing = false;
  #tappedAt = Number.NEGATIVE_INFINITY;
  #focusSeenAt = Number.NEGATIVE_INFINITY;
  #hadFocusAtTap = false;

  /**
   * @param {Bot} bot
   * @param {SoftKeyboard} keyboard
   */
  constructor(bot, keyboard) {
    this.#bot = bot;
    this.#keyboard = keyboard;
  }

  /** @returns {Field | undefined} */
  get focused() {
    return this.#all.find((field) => field.has_focus);
  }

  /** @returns {Field[]} */
  get #all() {
    const { keyboard } = this.#bot;
    return (keyboard?.owner === "browser" && keyboard.fields) || [];
  }

  /** @param {Point} point of the screen. Call it within the touch. */
  handleTap(point) {
    this.#tappedAt = performance.now();
    this.#hadFocusAtTap = this.focused !== undefined;
    const field = this.#all.find((area) => contains(area, point));
    // The tap has moved the cursor, so even a keyboard that is up starts afresh.
    if (field) this.#raise(field);
    else if (this.#keyboard.purpose) this.#keyboard.press();
  }

  toggleKeyboard() {
    if (this.#keyboard.purpose) return this.#keyboard.lower();
    this.#keyboard.raise(this.focused);
    this.#isFollowing = this.focused !== undefined;
  }

  /**
   * Call it whenever the server has said who has the keyboard.
   * @param {number} askedAt when it was asked, since a slow answer tells of that time
   */
  follow(askedAt) {
    const [field, { purpose }] = [this.focused, this.#keyboard];
    const sinceTap = askedAt - this.#tappedAt;
    if (field) this.#focusSeenAt = performance.now();
    if (this.#bot.holder !== "you") {
      this.#keyboard.lower();
    } else if (!purpose) {
      // As when a button opens a search box. Android allows this, and on iOS it takes a tap on that box.
      if (field && !this.#hadFocusAtTap && sinceTap < EFFECT_MS) this.#raise(field);
    } else if (sinceTap > SETTLE_MS) {
      if (field && (field.kind !== purpose.kind || field.mode !== purpose.mode)) this.#raise(field);
      else if (this.#isFollowing && askedAt - this.#focusSeenAt > SETTLE_MS) this.#keyboard.lower();
    }
  }

  /** @param {Field} field */
  #raise(field) {
    this.#isFollowing = this.#hadFocusAtTap = true;
    this.#keyboard.raise(field);
  }
}

/**
 * @param {Area} area
 * @param {Point} point
 * @returns {boolean}
 */
export function contains({ x, y, width, height }, point) {
  return point.x >= x && point.x < x + width && point.y >= y && point.y < y + height;
}
