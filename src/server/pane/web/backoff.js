// Retries that come more and more slowly.

const FIRST_MS = 250;
const LONGEST_MS = 8000;

export class Backoff {
  #failures = 0;
  #timer = 0;
  /** @type {(() => void) | null} */
  #retry = null;

  /**
   * Replaces any retry that is waiting.
   * @param {() => void} retry
   */
  schedule(retry) {
    this.cancel();
    const pause = Math.min(FIRST_MS * 2 ** this.#failures++, LONGEST_MS);
    // Spread out, so that the viewers of a restarted server do not all come back at once.
    this.#timer = window.setTimeout(() => this.hurry(), pause * (0.5 + Math.random() / 2));
    this.#retry = retry;
  }

  /** Makes the waiting retry now, if there is one. */
  hurry() {
    const retry = this.#retry;
    this.cancel();
    retry?.();
  }

  cancel() {
    window.clearTimeout(this.#timer);
    this.#retry = null;
  }

  succeed() {
    this.#failures = 0;
  }
}
