// The page of a bot's timeline.

import { confirmed } from "../dialog.js";
import { byId, element, iconButton, update } from "../dom.js";
import { describe } from "../rpc.js";
import { ownerBar } from "../toolbar.js";
import { words } from "../words/index.js";
import { Player } from "./player.js";

/** @import { Bot } from "../bot.js" */

const REFRESH_MS = 2500;
const MAX_KEPT_PICTURES = 40;

export class TimelinePage {
  root = element("div", { tabIndex: -1 });

  #player;
  #timer;
  /** @type {Map<string, string | null>} */
  #pictures = new Map();

  /** @param {Bot} bot */
  constructor(bot) {
    this.bot = bot;
    this.#player = new Player({
      read: (before, limit) => bot.call("botscreen.timeline.read", { before, limit }),
      picture: (name) => this.#picture(name),
    });
    this.root.append(this.#player.root);
    this.#player.reset().catch((error) => bot.tell(describe(error)));
    // A lost connection has its banner.
    this.#timer = setInterval(() => document.hidden || this.#player.refresh().catch(() => {}), REFRESH_MS);
  }

  draw() {
    const clear = iconButton("trash", words.timeline.clear, () => this.#clear());
    update(byId("bar"), [...ownerBar(this.bot, "timeline"), clear]);
  }

  close() {
    clearInterval(this.#timer);
    this.#player.close();
    // Its buttons may look the same as another bot's, and must not be kept for those.
    byId("bar").replaceChildren();
  }

  /**
   * @param {string} name
   * @returns {Promise<string | null>}
   */
  async #picture(name) {
    const ask = () => this.bot.call("botscreen.timeline.picture", { name }).catch(() => null);
    const url = this.#pictures.get(name) ?? (await ask())?.data_url ?? null;
    if (this.#pictures.size >= MAX_KEPT_PICTURES) this.#pictures.clear();
    this.#pictures.set(name, url);
    return url;
  }

  async #clear() {
    const text = words.timeline;
    if ((await confirmed(text.clear, text.confirmClear)) && (await this.bot.act("botscreen.timeline.clear"))) {
      await this.#player.reset();
    }
  }
}
