// Every bot at a glance.

import { conditionOf } from "./condition.js";
import { toDevices } from "./devices/dialog.js";
import { byId, element, update } from "./dom.js";
import { newBotButton } from "./manage/identity.js";
import { brand, chip, place, toDshSettings } from "./toolbar.js";
import { words } from "./words/index.js";

/** @import { Bot } from "./bot.js" */
/** @import { Bots } from "./bots.js" */
/** @import { Rpc } from "./rpc.js" */

/** The pause between one thumbnail's arrival and the call for the next. */
const REFRESH_MS = 2000;

export class Overview {
  bot = undefined;
  #list = element("ul", { id: "overview", ariaLabel: words.allBots });
  root = element("div", { className: "scroller", tabIndex: -1 }, this.#list);

  #rpc;
  #bots;
  /** @type {Map<Bot, Tile>} */
  #tiles = new Map();

  /**
   * @param {Rpc} rpc
   * @param {Bots} bots
   */
  constructor(rpc, bots) {
    this.#rpc = rpc;
    this.#bots = bots;
  }

  draw() {
    const { all } = this.#bots;
    const asking = all.filter((bot) => bot.plea);
    const summary = words.summary(all.length, all.filter((bot) => bot.status?.running).length, asking.length);
    update(byId("bar"), [
      ...brand(),
      element("span", { className: "quiet" }, summary),
      newBotButton(this.#bots),
      this.#bots.hasDevices && toDevices(this.#rpc),
      this.#bots.hasDsh && toDshSettings(),
    ]);
    for (const [bot, tile] of this.#tiles) {
      if (!all.includes(bot) && this.#tiles.delete(bot)) tile.close();
    }
    const tiles = [...asking, ...all.filter((bot) => !bot.plea)].map((bot) => {
      const tile = this.#tiles.get(bot) ?? new Tile(bot);
      this.#tiles.set(bot, tile);
      tile.draw();
      return tile.root;
    });
    update(this.#list, tiles);
    this.#list.classList.toggle("stale", this.#rpc.state !== "open");
  }

  close() {
    for (const tile of this.#tiles.values()) tile.close();
    // Its buttons may look the same as a bot's, and must not be kept for those.
    byId("bar").replaceChildren();
  }
}

class Tile {
  #picture = element("img", { alt: "", hidden: true });
  #cover = element("div", { className: "cover" });
  #caption = element("div", { className: "caption" });
  root = element("li", {}, element("div", { className: "frame" }, this.#picture, this.#cover), this.#caption);

  #bot;
  #isInView = false;
  #isFetching = false;
  #observer = new IntersectionObserver((entries) => {
    this.#isInView = entries.at(-1)?.isIntersecting ?? false;
    this.#fetch();
  });
  #listeners = new AbortController();

  /** @param {Bot} bot */
  constructor(bot) {
    this.#bot = bot;
    this.root.dataset.profile = bot.profile;
    this.#observer.observe(this.root);
    document.addEventListener("visibilitychange", () => this.#fetch(), { signal: this.#listeners.signal });
  }

  /** @returns {boolean} Whether there is a picture that a bystander may see. */
  get #hasPicture() {
    return (this.#bot.status?.running ?? false) && this.#bot.holder === "agent";
  }

  draw() {
    const bot = this.#bot;
    const condition = conditionOf(bot);
    if (!this.#hasPicture) this.#picture.hidden = true;
    this.root.className = bot.plea ? "asking" : condition?.isTrouble ? "trouble" : "";
    const detail = condition?.details.at(-1) ?? "";
    update(this.#cover, [
      !!condition && element("strong", {}, condition.title),
      !!detail && element("p", { title: detail }, detail),
      !!condition?.actions.length && element("div", { className: "row" }, ...condition.actions),
      !condition && bot.holder !== "agent" && element("p", {}, words.hiddenDuringHold),
    ]);
    update(this.#caption, [
      element("h2", {}, element("a", { href: bot.href }, bot.name)),
      place(bot),
      bot.plea
        ? element("p", { className: "plea" }, element("strong", {}, words.needsYouBadge), ` ${bot.plea}`)
        : chip(bot),
    ]);
    this.#fetch();
  }

  close() {
    this.#isInView = false;
    this.#observer.disconnect();
    this.#listeners.abort();
  }

  async #fetch() {
    if (this.#isFetching) return;
    this.#isFetching = true;
    while (this.#isInView && !document.hidden && this.#hasPicture) {
      const url = (await this.#bot.call("display.thumbnail").catch(() => null))?.data_url;
      if (url) this.#picture.src = url;
      this.#picture.hidden = !(url && this.#hasPicture);
      await new Promise((resume) => window.setTimeout(resume, REFRESH_MS));
    }
    this.#isFetching = false;
  }
}
