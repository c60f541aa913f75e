// The screen's clipboard as the holder sees it. What they copy there goes to their device, and a paste takes the later copy.

/** @import { Bot } from "../bot.js" */

export class Clipboard {
  /** A text from the screen that the browser has not let us put on the device's clipboard. */
  undelivered = "";
  /** How many copies on the screen have been dealt with. */
  copies = 0;

  #bot;
  /** @type {string | null} It changes with each copy on the screen. It is null if we have not followed the hold from its start. */
  #stamp = null;
  #onScreen = "";
  /** The next change on the screen is that of our own paste. */
  #expectsEcho = false;
  /** The screen has a copy that the device has not got. */
  #isScreenNewer = false;
  /** The person has been in another window since then, and may have copied there. */
  #hasLeft = false;
  /** @type {string | null} What the device had at the last paste. */
  #onDevice = null;
  /** @type {Promise<void>} */
  #reading = Promise.resolve();

  /** @param {Bot} bot */
  constructor(bot) {
    this.#bot = bot;
  }

  /** Call it whenever we do not have control. Each hold begins with an empty clipboard on the screen. */
  reset() {
    this.#stamp = this.#onScreen = this.undelivered = "";
    this.#expectsEcho = this.#isScreenNewer = false;
    this.#onDevice = null;
  }

  /** The keys of a copy have been pressed on the screen, and the program there may be slow to act on them. */
  noteCopyOnScreen() {
    this.#isScreenNewer = true;
    this.#hasLeft = false;
  }

  noteCopyOnDevice() {
    this.#isScreenNewer = false;
    this.undelivered = "";
  }

  noteLeaving() {
    this.#hasLeft = true;
  }

  /** @returns {Promise<void>} It looks for a new copy on the screen, once our input has arrived there. */
  read() {
    this.#reading = this.#reading.then(() => this.#read());
    return this.#reading;
  }

  /**
   * @param {string} text what the device's clipboard had when the paste key was pressed
   * @param {number} copiesThen the value of `copies` at that time
   * @returns {boolean} Whether that text has to go to the screen's clipboard.
   */
  prefersDevice(text, copiesThen) {
    const mayBeNewer = this.#hasLeft && text !== this.#onDevice;
    const isNewer = copiesThen === this.copies && (mayBeNewer || !this.#isScreenNewer);
    this.#onDevice = text;
    return isNewer && text !== "" && withLineFeeds(text) !== this.#onScreen;
  }

  /** @param {string} text which is being sent to the screen's clipboard */
  notePaste(text) {
    this.noteCopyOnDevice();
    this.#onScreen = withLineFeeds(text);
    this.#expectsEcho = true;
  }

  /** Some browsers allow this only during a click. */
  async deliver() {
    const text = this.undelivered;
    if ((await copyToDevice(text)) && text === this.undelivered) this.noteCopyOnDevice();
  }

  async #read() {
    const params = { known: this.#stamp ?? "", after_bytes: this.#bot.input.sent };
    /** @type {{stamp: string, text?: string} | null} */
    const found = await this.#bot.callAsViewer("botscreen.clipboard", params).catch(() => null);
    if (!found || found.stamp === this.#stamp || this.#bot.holder !== "you") return;
    const text = withLineFeeds(found.text ?? "");
    const isEcho = this.#expectsEcho && (text === "" || text === this.#onScreen);
    const isNew = this.#stamp !== null && found.stamp !== "" && !isEcho;
    this.#stamp = found.stamp;
    this.#expectsEcho = false;
    if (!isEcho) this.#onScreen = text;
    if (!isNew) return;
    this.noteCopyOnScreen();
    this.undelivered = text;
    if (text) await this.deliver();
    this.copies++;
  }
}

/**
 * @param {string} text
 * @returns {string}
 */
function withLineFeeds(text) {
  return text.replaceAll("\r\n", "\n");
}

/**
 * @param {string} text
 * @returns {Promise<boolean>} whether the browser has allowed it
 */
async function copyToDevice(text) {
  if (navigator.clipboard) {
    return navigator.clipboard.writeText(text).then(
      () => true,
      () => false,
    );
  }
  // A page that comes over plain HTTP has only this way.
  const fill = (/** @type {ClipboardEvent} */ event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const isAllowed = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return isAllowed;
}
