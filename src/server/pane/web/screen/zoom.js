// Enlarging the picture, by button or by two fingers. It changes nothing on the screen itself.

/** @import { Stream } from "./stream.js" */
/** @typedef {{type: string, clientX: number, clientY: number, magnitudeX: number, magnitudeY: number}} Gesture */

const MAX_FACTOR = 6;

export class Zoom {
  /** At 1 the picture fits. */
  factor = 1;

  #frame;
  #picture;
  #stream;
  #onchange;
  /** @type {{factor: number, left: number, top: number, gesture: Gesture} | null} How things stood when our gesture began. */
  #start = null;

  /**
   * @param {HTMLElement} frame what scrolls
   * @param {HTMLElement} picture the element in it that noVNC fills
   * @param {Stream} stream
   * @param {() => void} onchange
   */
  constructor(frame, picture, stream, onchange) {
    this.#frame = frame;
    this.#picture = picture;
    this.#stream = stream;
    this.#onchange = onchange;
    // noVNC reads touches into these events. Those that we take never reach it.
    for (const type of ["gesturestart", "gesturemove", "gestureend"]) {
      frame.addEventListener(type, (event) => event instanceof CustomEvent && this.#follow(event), { capture: true });
    }
  }

  /**
   * @param {number} factor
   * @param {{clientX: number, clientY: number}} [fixed] the point that stays where it is; by default the middle
   */
  set(factor, fixed) {
    const [frame, canvas] = [this.#frame.getBoundingClientRect(), this.#picture.querySelector("canvas")];
    if (!canvas) return;
    const { clientX: x, clientY: y } = fixed ?? {
      clientX: frame.x + frame.width / 2,
      clientY: frame.y + frame.height / 2,
    };
    const fit = Math.min(frame.width / canvas.width, frame.height / canvas.height);
    /** @type {(length: number, room: number) => number} */
    const margin = (length, room) => Math.max(0, (room - length * fit * this.factor) / 2);
    const [before, left, top] = [
      this.factor,
      x - frame.x + this.#frame.scrollLeft - margin(canvas.width, frame.width),
      y - frame.y + this.#frame.scrollTop - margin(canvas.height, frame.height),
    ];
    this.factor = Math.min(Math.max(factor, 1), MAX_FACTOR);
    /** @param {number} length */
    const size = (length) => (this.factor > 1 ? `${Math.round(length * fit * this.factor)}px` : "");
    Object.assign(this.#picture.style, { width: size(canvas.width), height: size(canvas.height) });
    const growth = this.factor / before;
    this.#frame.scrollTo(left * growth - (x - frame.x), top * growth - (y - frame.y));
    this.#onchange();
  }

  /** @param {CustomEvent<Gesture>} event */
  #follow(event) {
    const gesture = event.detail;
    if (event.type === "gesturestart") {
      // When the picture fits, two fingers scroll the page on the screen. One finger does too, for the holder.
      const pans =
        this.factor > 1 && (gesture.type === "twodrag" || (gesture.type === "drag" && !this.#stream.inControl));
      const { scrollLeft: left, scrollTop: top } = this.#frame;
      this.#start = pans || gesture.type === "pinch" ? { factor: this.factor, left, top, gesture } : null;
    }
    if (!this.#start) return;
    event.stopPropagation();
    if (event.type !== "gesturemove") return;
    const { factor, left, top, gesture: first } = this.#start;
    if (gesture.type === "pinch") {
      this.set(
        (factor * Math.hypot(gesture.magnitudeX, gesture.magnitudeY)) / Math.hypot(first.magnitudeX, first.magnitudeY),
        first,
      );
    } else if (gesture.type === "drag") {
      this.#frame.scrollTo(left - gesture.clientX + first.clientX, top - gesture.clientY + first.clientY);
    } else {
      this.#frame.scrollTo(left - gesture.magnitudeX, top - gesture.magnitudeY);
    }
  }
}
