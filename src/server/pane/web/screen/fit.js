// Has the screen take the shape of the room that it has here, for as long as we have control.

import { prefer, prefers } from "../preferences.js";

/** @import { Bot } from "../bot.js" */
/** @import { Field } from "../types.js" */
/** @import { Stream } from "./stream.js" */

/** A phone, upright or on its side. The screen fits it unless the person says otherwise. */
const NARROW = "(width < 760px), (pointer: coarse) and (height < 480px)";

/** A keyboard that slides in changes the room many times. */
const SETTLE_MS = 120;

/** The room is told again this often, for new windows and for a screen that has been restarted. */
const REPEAT_MS = 1000;

/** With less, the browser's toolbar would leave nothing of the page. The picture then scrolls. */
const MIN_HEIGHT = 200;

/** A field that is nearer to the room's edge counts as out of view. */
const MARGIN = 4;

/** The server's limits. */
const [MIN_WIDTH, MAX_WIDTH, MAX_HEIGHT] = [200, 5120, 2880];

export class Fit {
  #bot;
  #stream;
  #frame;
  #timer = 0;
  #isSending = false;
  /** The screen may have another size than the bot's. */
  #hasAsked = false;
  #wasActive = false;
  #revealed = "";

  /**
   * @param {HTMLElement} frame what the picture has to fill
   * @param {Bot} bot
   * @param {Stream} stream
   * @param {AbortSignal} signal
   */
  constructor(frame, bot, stream, signal) {
    this.#frame = frame;
    this.#bot = bot;
    this.#stream = stream;
    const observer = new ResizeObserver(() => this.#sendIn(SETTLE_MS));
    observer.observe(frame, { box: "border-box" });
    signal.addEventListener("abort", () => {
      observer.disconnect();
      clearTimeout(this.#timer);
    });
  }

  /** @returns {boolean} */
  get isOn() {
    return matchMedia(NARROW).matches ? !prefers(this.#bot, "unfitted") : prefers(this.#bot, "fitted");
  }

  toggle() {
    if (matchMedia(NARROW).matches) prefer(this.#bot, "unfitted", this.isOn);
    else prefer(this.#bot, "fitted", !this.isOn);
    this.draw();
  }

  draw() {
    const isActive = this.isOn && this.#stream.inControl;
    this.#frame.style.setProperty("--least-height", `${isActive ? MIN_HEIGHT : 0}px`);
    if (isActive !== this.#wasActive) this.#sendIn(SETTLE_MS);
    this.#wasActive = isActive;
  }

  /** @param {Field | undefined} field It is brought into view where the picture is larger than its room. */
  reveal(field) {
    const [canvas, frame] = [this.#frame.querySelector("canvas"), this.#frame.getBoundingClientRect()];
    const state = JSON.stringify([field, frame.height, canvas?.height, canvas?.clientHeight]);
    if (!canvas || !field?.height || state === this.#revealed) return;
    this.#revealed = state;
    const box = canvas.getBoundingClientRect();
    const [top, height] = [field.y, field.height].map((length) => (length * box.height) / canvas.height);
    const offset = box.y + top - frame.y;
    if (offset < MARGIN || offset + height > frame.height - MARGIN)
      this.#frame.scrollBy(0, offset - Math.max(frame.height - height, 0) / 2);
  }

  /** @param {number} ms */
  #sendIn(ms) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#send(), ms);
  }

  async #send() {
    const { isConnected, offsetWidth, offsetHeight } = this.#frame;
    if (!isConnected || !this.#stream.inControl || !(this.isOn || this.#hasAsked)) return;
    if (this.#isSending) return this.#sendIn(SETTLE_MS);
    const room = {
      width: Math.min(Math.max(offsetWidth, MIN_WIDTH), MAX_WIDTH),
      height: Math.min(Math.max(offsetHeight, MIN_HEIGHT), MAX_HEIGHT),
    };
    this.#isSending = true;
    this.#hasAsked = this.isOn;
    this.#sendIn(REPEAT_MS);
    // A screen that cannot be resized is still shown, only smaller.
    await this.#bot.callAsViewer("botscreen.fit", { room: this.isOn ? room : null }).catch(() => {});
    this.#isSending = false;
  }
}
