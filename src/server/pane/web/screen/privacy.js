// The strip above the picture that tells the holder who gets their keys. Nothing on the screen can draw here.

import { confirmed } from "../dialog.js";
import { button, element, update } from "../dom.js";
import { words } from "../words/index.js";

/** @import { Bot } from "../bot.js" */
/** @import { Choice, Keyboard } from "../types.js" */
/** @import { Stream } from "./stream.js" */

const POLL_MS = 300;

export class Privacy {
  #text = element("p", { ariaLive: "polite" });
  #actions = element("div", { className: "row" });
  root = element("div", { id: "privacy", hidden: true }, this.#text, this.#actions);

  #bot;
  #stream;
  #isAsking = false;

  /**
   * @param {Bot} bot
   * @param {Stream} stream
   * @param {AbortSignal} signal
   */
  constructor(bot, stream, signal) {
    this.#bot = bot;
    this.#stream = stream;
    const timer = setInterval(() => this.#poll(), POLL_MS);
    signal.addEventListener("abort", () => {
      clearInterval(timer);
      bot.keyboard = null;
    });
    // A press on a button must not take the focus from the screen.
    this.root.addEventListener("mousedown", (event) => event.preventDefault());
  }

  draw() {
    const { keyboard, holder, pending } = this.#bot;
    this.root.hidden = holder !== "you";
    const [tone, ...text] = describe(keyboard);
    this.root.className = tone;
    update(this.#text, text);
    const disabled = pending !== null;
    const offer = (/** @type {string} */ label, /** @type {Choice} */ choice, primary = false) =>
      button(label, () => this.#bot.choose(choice), { primary, disabled });
    const reopen = async () => {
      if (await confirmed(words.plainBrowser, words.confirmPlainBrowser)) await this.#bot.choose("plain_browser");
      this.#stream.focus();
    };
    const page = keyboard?.owner === "browser" ? keyboard : null;
    update(this.#actions, [
      !!page?.asks && offer(words.keepPage, "keep_page"),
      !!(page?.asks || page?.is_exposed) && offer(words.reloadPage, "reload", !!page.asks),
      !!page && !page.asks && button(words.plainBrowser, reopen, { disabled }),
    ]);
  }

  async #poll() {
    if (this.#isAsking) return;
    this.#isAsking = true;
    const keyboard = this.#stream.inControl ? await this.#bot.askKeyboard() : null;
    this.#isAsking = false;
    if (JSON.stringify(keyboard) === JSON.stringify(this.#bot.keyboard)) return;
    this.#bot.keyboard = keyboard;
    this.draw();
  }
}

/**
 * @param {Keyboard | null} keyboard
 * @returns {["safe" | "risky" | "question" | "", ...HTMLElement[]]}
 */
function describe(keyboard) {
  const plain = (/** @type {string} */ text) => element("span", {}, text);
  if (!keyboard) return [""];
  if (keyboard.owner === "program") return ["risky", plain(words.keysToProgram)];
  if (keyboard.owner === "unguarded") return ["risky", plain(words.keysUnguarded)];
  if (keyboard.owner === "plain_browser") return ["safe", plain(words.keysToPlainBrowser)];
  if (keyboard.asks) return ["question", element("strong", {}, keyboard.asks), plain(words.askReload)];
  if (!keyboard.origin) return ["safe", plain(words.keysToBrowser)];
  const origin = element("strong", {}, keyboard.origin === "null" ? words.noOrigin : keyboard.origin);
  const note = plain(keyboard.has_unsent_secret ? ` ${words.secretUnsent}` : "");
  if (keyboard.is_exposed) return ["risky", origin, plain(words.keysExposed), note];
  return ["safe", origin, plain(words.keysPrivate), note];
}
