// Our copy of one bot's chat, kept the same as the server's by its updates. It draws nothing.

import { describe } from "../rpc.js";
import { words } from "../words/index.js";

/** @import { Bot } from "../bot.js" */
/** @import { Rpc } from "../rpc.js" */
/** @import { Block, ChatState, Update } from "../types.js" */
/** @typedef {{text: string, failure: string | null}} Outgoing */

export class Conversation {
  /** @type {Block[]} A block that changes is a new object. */
  blocks = [];
  /** @type {ChatState | null} Null until the chat has been opened. */
  state = null;
  /** @type {Outgoing[]} Messages that the server has not yet queued, or has refused. */
  outgoing = [];
  /** Why the chat could not be opened, or why the last call failed. */
  failure = "";

  #hasBegun = false;
  #bot;
  #onchange;

  /**
   * @param {Rpc} rpc
   * @param {Bot} bot
   * @param {AbortSignal} signal closes the chat
   * @param {() => void} onchange
   */
  constructor(rpc, bot, signal, onchange) {
    this.#bot = bot;
    this.#onchange = () => signal.aborted || onchange();
    bot.on("botscreen.chat.update", (update) => this.#apply(update), signal);
    rpc.on("state", (state) => state === "open" && this.open(), signal);
    signal.addEventListener("abort", () => bot.call("botscreen.chat.close").catch(() => {}));
    queueMicrotask(() => this.open());
  }

  open() {
    this.call("open");
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>} undefined if it failed
   */
  async call(method, params = {}) {
    this.failure = "";
    this.#onchange();
    try {
      return await this.#bot.call(`botscreen.chat.${method}`, params);
    } catch (error) {
      this.failure = describe(error);
      this.#onchange();
    }
  }

  /** @param {string} text */
  async send(text) {
    /** @type {Outgoing} */
    const message = { text, failure: null };
    this.outgoing = [...this.outgoing.filter((old) => !(old.failure && old.text === text)), message];
    this.#onchange();
    try {
      await this.#bot.call("botscreen.chat.send", { text });
      this.#forget(message);
    } catch (error) {
      // It stays on show, to be sent again.
      this.#forget(message);
      this.outgoing.push({ text, failure: describe(error) || words.notSent });
    }
    this.#onchange();
  }

  /** @param {Outgoing | undefined} message */
  #forget(message) {
    this.outgoing = this.outgoing.filter((other) => other !== message);
  }

  /** @param {Update} update */
  #apply(update) {
    // What comes before our own first reset is the tail of an earlier view of this chat.
    if (update.change === "reset") this.#hasBegun = true;
    if (!this.#hasBegun) return;
    if (update.change === "reset") {
      this.blocks = update.blocks;
    } else if (update.change === "block") {
      this.blocks[update.index] = update.block;
    } else if (update.change === "text") {
      const block = this.blocks[update.index];
      if (block?.kind === "text") this.blocks[update.index] = { ...block, text: block.text + update.text };
    } else {
      const known = this.state?.queued.length ?? 0;
      for (const text of update.state.queued.slice(known))
        this.#forget(this.outgoing.find((message) => !message.failure && message.text === text));
      this.state = update.state;
    }
    this.#onchange();
  }
}
