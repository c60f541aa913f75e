// Keeps the holder's input in order. Text that the server types takes time, and real keys travel on another socket.

import { describe } from "../rpc.js";
import { words } from "../words/index.js";

/** @import { Bot } from "../bot.js" */
/** @typedef {{text: string} | {keys: string[]}} Typing */
/** @typedef {{run: (isVoid: boolean) => unknown, isVoid?: boolean, typing?: Typing}} Step */

/** Letters that come faster than the server answers are sent together, up to this many. */
const MAX_JOINED = 100;

export class InputQueue {
  isBusy = false;
  /** How many bytes the open RFB socket has been given. */
  sent = 0;

  #bot;
  /** @type {Step[]} */
  #waiting = [];
  #isUrgent = false;

  /** @param {Bot} bot */
  constructor(bot) {
    this.#bot = bot;
  }

  /** @param {Step} step It runs once the earlier ones have ended, and is void if one of those has failed. */
  async add(step) {
    this.#waiting.push(step);
    if (this.isBusy) return;
    this.isBusy = true;
    for (let next = this.#waiting.shift(); next; next = this.#waiting.shift()) await next.run(next.isVoid ?? false);
    this.isBusy = false;
  }

  /** @param {Typing} typing for the server to do */
  send(typing) {
    const { typing: last, isVoid } = this.#waiting.at(-1) ?? {};
    if (last && !isVoid && "text" in last && "text" in typing && (last.text + typing.text).length <= MAX_JOINED) {
      last.text += typing.text;
      return;
    }
    const call = () => this.#bot.callAsViewer("botscreen.input", { after_bytes: this.sent, ...typing });
    this.add({ typing, run: (isVoid) => isVoid || call().catch((error) => this.fail(describe(error))) });
  }

  /** @param {() => void} write What it writes to the RFB socket goes before all that waits. */
  atOnce(write) {
    this.#isUrgent = true;
    try {
      write();
    } finally {
      this.#isUrgent = false;
    }
  }

  /**
   * Has a key or a click on an RFB socket wait its turn. Whatever follows it waits too, so the stream stays whole.
   * @param {WebSocket} socket
   */
  govern(socket) {
    const write = socket.send.bind(socket);
    const send = (/** @type {Uint8Array} */ bytes) => {
      this.sent += bytes.length;
      write(bytes);
    };
    this.sent = 0;
    let held = 0;
    socket.send = (/** @type {Uint8Array} */ bytes) => {
      if (this.#isUrgent || (held === 0 && !(this.isBusy && isPress(bytes)))) return send(bytes);
      // noVNC reuses its buffer.
      const message = bytes.slice();
      const run = (/** @type {boolean} */ isVoid) => {
        held--;
        if (isVoid && isPress(message)) return;
        if (socket.readyState === WebSocket.OPEN) send(message);
        else if (isPress(message)) this.fail("");
      };
      held++;
      this.add({ run });
    };
  }

  /**
   * An Enter that waits must not submit half a password.
   * @param {string} cause
   */
  fail(cause) {
    for (const step of this.#waiting) step.isVoid = true;
    this.#bot.tell(cause || words.inputLost);
  }
}

/**
 * @param {Uint8Array} message
 * @returns {boolean} Whether it is a KeyEvent, a PointerEvent or a QEMU key event that has something down.
 */
function isPress(message) {
  const shape = `${message[0]} of ${message.length}`;
  return shape === "255 of 12" ? message[3] !== 0 : ["4 of 8", "5 of 6"].includes(shape) && message[1] !== 0;
}
