// The strip above the picture that tells the holder who gets their keys and files. Nothing on the screen can draw here.

import { confirmed } from "../dialog.js";
import { button, element, update } from "../dom.js";
import { pickFiles } from "../files/folder.js";
import { describe as describeError } from "../rpc.js";
import { words } from "../words/index.js";

/** @import { Bot } from "../bot.js" */
/** @import { Choice, Keyboard } from "../types.js" */
/** @import { Stream } from "./stream.js" */

const POLL_MS = 300;

export class Privacy {
  #text = element("p", { ariaLive: "polite" });
  #actions = element("div", { className: "row" });
  #progress = element("progress", { ariaLabel: words.uploading });
  root = element("div", { id: "privacy", hidden: true }, this.#text, this.#actions);

  #bot;
  #stream;
  #onkeyboard;
  #isAsking = false;

  /**
   * @param {Bot} bot
   * @param {Stream} stream
   * @param {AbortSignal} signal
   * @param {(askedAt: number) => void} onkeyboard called whenever the bot's `keyboard` is fresh
   */
  constructor(bot, stream, signal, onkeyboard) {
    this.#onkeyboard = onkeyboard;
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
    const { keyboard, holder, pending, clipboard, folder } = this.#bot;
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
    if (page?.wants_file && !page.asks) {
      const [upload] = folder.uploads;
      this.#progress.value = upload ? upload.sent / (upload.size || 1) : 0;
      const giveUp = () => {
        for (const each of folder.uploads) folder.cancel(each);
        this.#bot.choose("no_file");
      };
      return update(this.#actions, [
        !!upload && this.#progress,
        button(words.cancel, giveUp, { disabled }),
        !upload && offer(words.fileFromScreen, "screen_chooser"),
        !upload &&
          page.wants_file.takes_upload &&
          button(words.fileFromDevice, () => this.#sendFiles(), { primary: true }),
      ]);
    }
    update(this.#actions, [
      !!clipboard.undelivered && button(words.copyToDevice, () => clipboard.deliver(), { primary: true }),
      !!page?.asks && offer(words.keepPage, "keep_page"),
      !!(page?.asks || page?.is_exposed) && offer(words.reloadPage, "reload", !!page.asks),
      !!page && !page.asks && Object.assign(button(words.plainBrowser, reopen, { disabled }), { className: "seldom" }),
    ]);
  }

  async #poll() {
    if (this.#isAsking) return;
    this.#isAsking = true;
    const askedAt = performance.now();
    const { clipboard } = this.#bot;
    const [keyboard] = this.#stream.inControl ? await Promise.all([this.#bot.askKeyboard(), clipboard.read()]) : [null];
    this.#isAsking = false;
    if (!keyboard && !this.#bot.keyboard) return;
    this.#bot.keyboard = keyboard;
    this.draw();
    this.#onkeyboard(askedAt);
  }

  async #sendFiles() {
    const { keyboard, folder } = this.#bot;
    const wanted = keyboard?.owner === "browser" ? keyboard.wants_file : null;
    const files = await pickFiles(wanted?.takes_several ?? false);
    const names = await folder.upload(files);
    if (files.length === 0 || names.length < files.length) return;
    const params = { names, origin: wanted?.origin };
    await this.#bot
      .callAsViewer("botscreen.files.choose", params)
      .catch((error) => this.#bot.tell(describeError(error)));
    this.#stream.focus();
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
  if (keyboard.wants_file)
    return ["question", element("strong", {}, keyboard.wants_file.origin), plain(words.asksForFile)];
  if (!keyboard.origin) return ["safe", plain(words.keysToBrowser)];
  const origin = element("strong", {}, keyboard.origin === "null" ? words.noOrigin : keyboard.origin);
  const note = plain(keyboard.has_unsent_secret ? ` ${words.secretUnsent}` : "");
  if (keyboard.is_exposed) return ["risky", origin, plain(words.keysExposed), note];
  return ["safe", origin, plain(words.keysPrivate), note];
}
