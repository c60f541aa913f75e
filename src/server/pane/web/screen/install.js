// The install card: what is missing, the sudo question, and the package manager's log.

import { button, element, secretForm } from "../dom.js";
import { words } from "../words/index.js";

/** @import { Bot } from "../bot.js" */
/** @import { Rpc } from "../rpc.js" */
/** @import { Stream } from "./stream.js" */

const LOG_LINES = 300;
const CANCELLED = -1;

export class Install {
  #rpc;
  #bot;
  #stream;
  #onchange;
  #running = false;
  /** @type {string | null} The id of the open sudo question. */
  #question = null;
  #outcome = "";
  #log = element("pre", { role: "log", tabIndex: 0 });

  /**
   * @param {Rpc} rpc
   * @param {Bot} bot
   * @param {Stream} stream
   * @param {AbortSignal} signal
   * @param {() => void} onchange
   */
  constructor(rpc, bot, stream, signal, onchange) {
    this.#rpc = rpc;
    this.#bot = bot;
    this.#stream = stream;
    this.#onchange = onchange;
    /** @type {(type: string, listener: (payload: any) => void) => void} */
    const on = (type, listener) => bot.on(type, listener, signal);
    on("display.install.sudo", ({ id }) => this.#enter(true, id));
    on("display.install.log", ({ line }) => {
      this.#log.append(`${line}\n`);
      if (this.#log.childNodes.length > LOG_LINES) this.#log.firstChild?.remove();
      this.#enter(true);
      this.#log.scrollTop = this.#log.scrollHeight;
    });
    on("display.install.done", async ({ code }) => {
      if (code !== 0) this.#outcome = code === CANCELLED ? words.installCancelled : words.installFailed;
      await stream.refresh();
      this.#enter(false);
    });
    rpc.on("state", () => this.#enter(false), signal);
  }

  /** @returns {boolean} */
  get isWanted() {
    return this.#running || this.#stream.lacksPackages;
  }

  /** @returns {HTMLElement[]} */
  content() {
    const log = this.#log.hasChildNodes() ? [this.#log] : [];
    if (this.#question) {
      const form = secretForm(words.sudoPassword, words.proceed, (password) => this.#answer(password));
      form.append(button(words.cancel, () => this.#answer("")));
      return [element("h2", {}, words.installTitle), element("p", {}, words.sudoDetail), form];
    }
    if (this.#running) return [element("h2", {}, words.installing), ...log];

    const { missing = [], command = null, advice = [] } = this.#stream.needs ?? {};
    const sentences = [words.installDetail(missing), ...advice, this.#outcome].filter(Boolean);
    return [
      element("h2", {}, words.installTitle),
      ...sentences.map((sentence) => element("p", {}, sentence)),
      ...(log.length > 0 || !command ? log : [element("pre", {}, command)]),
      ...(command ? [button(words.install, () => this.#begin(), { primary: true })] : []),
    ];
  }

  async #begin() {
    this.#outcome = "";
    this.#log.replaceChildren();
    this.#enter(true);
    if (!(await this.#bot.act("display.install"))) this.#enter(false);
  }

  /** @param {string} value */
  #answer(value) {
    if (this.#question) this.#rpc.answer(this.#question, { value });
    this.#enter(true);
  }

  /**
   * @param {boolean} running
   * @param {string | null} question
   */
  #enter(running, question = null) {
    this.#running = running;
    this.#question = question;
    this.#onchange();
  }
}
