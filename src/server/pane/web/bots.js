// All the bots that this pane may see, kept up to date whichever of them is on show.

import { Bot } from "./bot.js";

/** @import { Rpc } from "./rpc.js" */
/** @import { Roster } from "./types.js" */

export class Bots {
  /** @type {Bot[]} */
  all = [];
  /** @type {Roster["link"]} The role of the link that we have come through. */
  link = null;
  hasChat = false;
  hasDsh = false;
  hasDevices = false;

  #rpc;
  #onchange;

  /**
   * @param {Rpc} rpc
   * @param {() => void} onchange
   */
  constructor(rpc, onchange) {
    this.#rpc = rpc;
    this.#onchange = onchange;
    rpc.on("state", (state) => (state === "open" ? this.refresh() : onchange()));
    rpc.on("botscreen.bots", () => this.refresh());
    rpc.on("display.status", (status) => this.#find(status.profile_key)?.accept(status));
    rpc.on("display.lease", ({ profile_key, lease }) => this.#find(profile_key)?.acceptLease(lease));
    rpc.on("botscreen.progress", ({ profile_key, step }) => this.#find(profile_key)?.acceptProgress(step));
  }

  /**
   * @param {string} key
   * @returns {Bot | undefined}
   */
  #find(key) {
    return this.all.find((bot) => bot.key === key);
  }

  async refresh() {
    /** @type {Roster | null} */
    const roster = await this.#rpc.call("botscreen.bots").catch(() => null);
    if (!roster) return;
    this.link = roster.link;
    this.hasChat = roster.has_chat;
    this.hasDsh = roster.has_dsh;
    this.hasDevices = roster.has_devices;
    this.all = roster.bots.map((card) => {
      const bot = this.#find(card.profile_key) ?? new Bot(this.#rpc, card, roster.link, this.#onchange);
      bot.name = card.display_name;
      // Each by itself, so that a sandbox which does not answer holds up no other bot.
      bot.refresh();
      return bot;
    });
    this.#onchange();
  }
}
