// The holder's one finger. Moved up or down it scrolls; moved sideways first it drags, as a slider needs; and a tap may
// raise the keyboard.

import { contains } from "./fields.js";

/** @import { Bot } from "../bot.js" */
/** @import { Fields } from "./fields.js" */
/** @import { Stream } from "./stream.js" */
/** @import { Gesture } from "./zoom.js" */

/** A finger that has moved this far is no tap. */
const SLOP = 10;

/** After a flick, the speed falls to a third in this time. */
const GLIDE_MS = 300;
/** In pixels a millisecond. */
const MIN_SPEED = 0.1;
/** A finger that has rested this long before it is lifted gives no flick. */
const REST_MS = 80;

export class Touch {
  #bot;
  #stream;
  #fields;
  #frame;
  /** @type {"tap" | "scroll" | "other"} */
  #gesture = "other";
  /** Where the finger came down, on the page and on the screen. */
  #start = { clientX: 0, clientY: 0, x: 0, y: 0 };
  #last = { clientX: 0, clientY: 0, time: 0 };
  /** @type {Gesture[]} The latest taps, if they were all on one spot. */
  #taps = [];
  #speed = 0;
  #glide = 0;
  /** @type {[number, number] | null} What waits in the queue to be scrolled. */
  #waiting = null;

  /**
   * @param {HTMLElement} frame what is around noVNC's canvas
   * @param {Bot} bot
   * @param {Stream} stream
   * @param {Fields} fields
   */
  constructor(frame, bot, stream, fields) {
    this.#frame = frame;
    this.#bot = bot;
    this.#stream = stream;
    this.#fields = fields;
    const early = { capture: true, passive: true };
    frame.addEventListener("touchstart", (event) => this.#handleStart(event), early);
    frame.addEventListener("touchmove", (event) => this.#handleMove(event), early);
    frame.addEventListener("touchend", (event) => this.#handleEnd(event), early);
    // noVNC reads touches into these events. Those that we take never reach it.
    for (const type of ["gesturestart", "gesturemove", "gestureend"]) {
      frame.addEventListener(type, (event) => event instanceof CustomEvent && this.#filter(event), { capture: true });
    }
  }

  /** @returns {number} How many of the screen's pixels one of the page's covers. */
  get #scale() {
    const canvas = this.#frame.querySelector("canvas");
    return canvas ? canvas.width / canvas.getBoundingClientRect().width : 1;
  }

  /** @param {TouchEvent} event */
  #handleStart({ touches, target, timeStamp }) {
    const wasGliding = this.#glide !== 0;
    cancelAnimationFrame(this.#glide);
    this.#glide = 0;
    if (touches.length > 1 || !this.#stream.inControl || !(target instanceof HTMLCanvasElement)) {
      if (touches.length === 1 || this.#gesture === "tap") this.#gesture = "other";
      return;
    }
    const [{ clientX, clientY }, box] = [touches[0], target.getBoundingClientRect()];
    this.#start = { clientX, clientY, x: (clientX - box.x) * this.#scale, y: (clientY - box.y) * this.#scale };
    this.#last = { clientX, clientY, time: timeStamp };
    this.#speed = 0;
    // A touch that stops a moving page clicks nothing.
    this.#gesture = wasGliding ? "scroll" : "tap";
  }

  /** @param {TouchEvent} event */
  #handleMove({ touches, timeStamp: time }) {
    const { clientX, clientY } = touches[0];
    const [across, down] = [Math.abs(clientX - this.#start.clientX), Math.abs(clientY - this.#start.clientY)];
    if (this.#gesture === "tap" && Math.hypot(across, down) > SLOP) this.#gesture = down > across ? "scroll" : "other";
    if (this.#gesture !== "scroll") return;
    const distance = this.#last.clientY - clientY;
    this.#speed = (this.#speed + distance / Math.max(time - this.#last.time, 8)) / 2;
    this.#scroll(this.#last.clientX - clientX, distance);
    this.#last = { clientX, clientY, time };
  }

  /** @param {TouchEvent} event */
  #handleEnd({ timeStamp }) {
    if (this.#gesture !== "scroll" || timeStamp - this.#last.time > REST_MS) return;
    let before = performance.now();
    const glide = () => {
      const [now, speed] = [performance.now(), this.#speed];
      this.#speed *= Math.exp((before - now) / GLIDE_MS);
      before = now;
      this.#scroll(0, (speed - this.#speed) * GLIDE_MS);
      this.#glide = Math.abs(this.#speed) > MIN_SPEED ? requestAnimationFrame(glide) : 0;
    };
    glide();
  }

  /** @param {CustomEvent<Gesture>} event */
  #filter(event) {
    if (this.#gesture === "scroll") {
      event.stopImmediatePropagation();
    } else if (event.detail.type !== "onetap") {
      this.#gesture = "other";
    } else if (event.type === "gesturestart") {
      this.#separate(event.detail);
    } else if (this.#stream.inControl) {
      // By the end of a tap, noVNC has clicked, and the keyboard may move the picture.
      this.#fields.handleTap(this.#start);
    }
  }

  /**
   * noVNC moves a tap to where one of the same type was within the last second and 50 pixels, which may be another button.
   * @param {Gesture} tap
   */
  #separate(tap) {
    const last = this.#taps.at(-1);
    if (last && Math.hypot(tap.clientX - last.clientX, tap.clientY - last.clientY) > SLOP) {
      for (const earlier of this.#taps.splice(0)) earlier.type = "";
    }
    this.#taps.push(tap);
  }

  /**
   * A page follows the finger by the pixel. Anything else gets a wheel's notches.
   * @param {number} deltaX
   * @param {number} deltaY
   */
  #scroll(deltaX, deltaY) {
    const [{ keyboard, input }, { clientX, clientY, x, y }, scale] = [this.#bot, this.#start, this.#scale];
    if (!(keyboard?.owner === "browser" && keyboard.page && contains(keyboard.page, { x, y }))) {
      this.#frame.querySelector("canvas")?.dispatchEvent(new WheelEvent("wheel", { clientX, clientY, deltaY }));
    } else if (this.#waiting) {
      this.#waiting[0] += deltaX * scale;
      this.#waiting[1] += deltaY * scale;
    } else {
      this.#waiting = [deltaX * scale, deltaY * scale];
      const run = () => {
        const by = this.#waiting;
        this.#waiting = null;
        return this.#bot.callAsViewer("botscreen.scroll", { at: [x, y], by }).catch(() => {});
      };
      input.add({ run });
    }
  }
}
