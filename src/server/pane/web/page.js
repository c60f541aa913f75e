// One bot's page: its screen and its chat side by side, either of which can be closed.

import { ChatPanel } from "./chat/panel.js";
import { toDevices } from "./devices/dialog.js";
import { byId, element, update } from "./dom.js";
import { FilesPanel } from "./files/panel.js";
import { icon } from "./icons.js";
import { prefer, prefers } from "./preferences.js";
import { ScreenPanel } from "./screen/panel.js";
import { backToBots, brand, chip, leaseButtons, place, toDshSettings, toView } from "./toolbar.js";
import { words } from "./words/index.js";

/** @import { Bot } from "./bot.js" */
/** @import { Bots } from "./bots.js" */
/** @import { Rpc } from "./rpc.js" */

/** The screen comes forward by itself at most this often. */
const QUIET_MS = 30_000;

export class BotPage {
  root = element("div", { id: "page", tabIndex: -1 });
  #actions = element("div", { id: "actions" });
  #toggles = element("div", { className: "toggles", role: "group", ariaLabel: words.panels });

  #rpc;
  #bots;
  #onchange;
  #files;
  /** @type {ScreenPanel | null} */
  #screen = null;
  /** @type {ChatPanel | null} */
  #chat = null;
  #wasClosedInThisTurn = false;
  #cameForwardAt = Number.NEGATIVE_INFINITY;

  /**
   * @param {Rpc} rpc
   * @param {Bots} bots
   * @param {Bot} bot
   * @param {() => void} onchange
   */
  constructor(rpc, bots, bot, onchange) {
    this.#rpc = rpc;
    this.#bots = bots;
    this.bot = bot;
    this.#onchange = onchange;
    this.#files = new FilesPanel(bot, this.root, onchange);
    // Closed at first: on Hermes 0.19.0, opening a chat takes its stream from any other client.
    this.#setChat(bots.hasChat && prefers(bot, "chat"));
    this.#setScreen(!this.#chat || !prefers(bot, "screen closed") || bot.holder === "you" || bot.plea !== "");
  }

  draw() {
    const { bot } = this;
    const isConnected = this.#rpc.state === "open";
    update(this.#toggles, [this.#toggle("screen", this.#screen !== null), this.#toggle("chat", this.#chat !== null)]);
    update(this.#actions, isConnected ? leaseButtons(bot, this.#screen?.stream ?? null) : []);
    const controls = [
      this.#bots.hasChat && this.#toggles,
      bot.link !== "watch" && this.#files.opener,
      !bot.link && toView(bot, "timeline"),
      !bot.link && toView(bot, "settings"),
      this.#bots.hasDevices && toDevices(this.#rpc, bot.profile),
      this.#actions,
      this.#bots.hasDsh && this.#bots.all.length === 1 && toDshSettings(),
    ];
    update(byId("bar"), [
      this.#bots.all.length > 1 ? backToBots() : brand()[0],
      element("h1", {}, bot.name),
      place(bot),
      isConnected && chip(bot),
      // The status decides where they stand.
      ...(bot.status || bot.notice ? controls : []),
    ]);
    update(this.root, [this.#screen?.root ?? false, this.#chat?.root ?? false, this.#files.root]);
    this.root.classList.toggle("holding", this.#screen !== null && bot.holder === "you");
    this.#screen?.draw();
    this.#chat?.draw();
    this.#files.draw();
  }

  close() {
    this.#setScreen(false);
    this.#setChat(false);
    this.#files.close();
    // They may look the same as the next bot's, and must not be kept for those.
    byId("bar").replaceChildren();
  }

  /**
   * @param {"screen" | "chat"} panel
   * @param {boolean} isOpen
   * @returns {HTMLElement}
   */
  #toggle(panel, isOpen) {
    const onclick = () => {
      if (panel === "screen") this.#setScreen(!this.#screen);
      else this.#setChat(!this.#chat);
      // One of the two is always open.
      if (!this.#screen && !this.#chat && panel === "screen") this.#setChat(true);
      if (!this.#screen && !this.#chat) this.#setScreen(true);
      this.#wasClosedInThisTurn ||= panel === "screen" && !this.#screen && (this.#chat?.isRunning ?? false);
      prefer(this.bot, "chat", this.#chat !== null);
      prefer(this.bot, "screen closed", !this.#screen);
      this.#onchange();
      byId(`show-${panel}`).focus();
    };
    const properties = {
      id: `show-${panel}`,
      type: /** @type {const} */ ("button"),
      ariaPressed: String(isOpen),
      ariaLabel: words[panel],
      onclick,
    };
    return element("button", properties, icon(panel), element("span", {}, words[panel]));
  }

  /** @param {boolean} isOpen */
  #setScreen(isOpen) {
    if (isOpen === (this.#screen !== null)) return;
    this.#screen?.close();
    this.#screen = isOpen ? new ScreenPanel(this.#rpc, this.bot, this.#onchange) : null;
    // Its buttons lead to the stream that has just gone.
    this.#actions.replaceChildren();
  }

  /** @param {boolean} isOpen */
  #setChat(isOpen) {
    if (isOpen === (this.#chat !== null)) return;
    this.#chat?.close();
    const onturn = () => {
      this.#wasClosedInThisTurn = false;
    };
    this.#chat = isOpen ? new ChatPanel(this.#rpc, this.bot, { onturn, oncomputer: () => this.#comeForward() }) : null;
  }

  /** The focus stays where it is: the person may be in the middle of a message. */
  #comeForward() {
    const isDue = performance.now() - this.#cameForwardAt >= QUIET_MS;
    if (this.#screen || this.#wasClosedInThisTurn || !isDue || !prefers(this.bot, "open on use")) return;
    this.#cameForwardAt = performance.now();
    this.#setScreen(true);
    this.#onchange();
  }
}
