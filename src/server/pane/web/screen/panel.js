// The screen's half of a bot's page: the picture or its card, and the controls under it.

import { element, show, update } from "../dom.js";
import { words } from "../words/index.js";
import { cardContent } from "./card.js";
import { Controls } from "./controls.js";
import { Fields } from "./fields.js";
import { Fit } from "./fit.js";
import { Install } from "./install.js";
import { Privacy } from "./privacy.js";
import { SoftKeyboard } from "./soft-keyboard.js";
import { Stream } from "./stream.js";
import { Touch } from "./touch.js";
import { Zoom } from "./zoom.js";

/** @import { Bot } from "../bot.js" */
/** @import { Rpc } from "../rpc.js" */

export class ScreenPanel {
  #picture = element("div", { id: "screen" });
  #window = element("div", { id: "window" }, this.#picture);
  #card = element("div", { className: "card", ariaLive: "polite" });
  #notice = element("p", { className: "displaced", role: "alert" });
  #stage = element("div", { id: "stage" }, this.#window, this.#card, this.#notice);
  root = element("section", { id: "screen-panel", ariaLabel: words.screen }, this.#stage);

  #rpc;
  #bot;
  #install;
  #controls;
  #privacy;
  #fit;
  #listeners = new AbortController();

  /**
   * @param {Rpc} rpc
   * @param {Bot} bot
   * @param {() => void} onchange
   */
  constructor(rpc, bot, onchange) {
    const { signal } = this.#listeners;
    this.#rpc = rpc;
    this.#bot = bot;
    this.stream = new Stream(rpc, bot, this.#picture, signal, onchange);
    this.#install = new Install(rpc, bot, this.stream, signal, onchange);
    const keyboard = new SoftKeyboard(bot.input);
    const fields = new Fields(bot, keyboard);
    // It has to hear of a gesture before the zoom does.
    new Touch(this.#window, bot, this.stream, fields);
    const zoom = new Zoom(this.#window, this.#picture, this.stream, onchange);
    this.#fit = new Fit(this.#window, bot, this.stream, signal);
    this.#controls = new Controls(bot, this.stream, { keyboard, fields, zoom, fit: this.#fit }, signal, onchange);
    this.#privacy = new Privacy(bot, this.stream, signal, (askedAt) => {
      fields.follow(askedAt);
      this.#fit.reveal(fields.focused);
    });
    this.#stage.append(keyboard.root);
    this.root.prepend(this.#privacy.root);
    this.root.append(this.#controls.root);
  }

  draw() {
    const { stream } = this;
    stream.follow();
    // A lost connection has its banner.
    const content = this.#rpc.state === "open" ? cardContent(this.#bot, stream, this.#install) : [];
    this.#card.hidden = content.length === 0;
    update(this.#card, content);
    if (!this.#card.contains(document.activeElement)) this.#card.querySelector("input")?.focus();
    show(this.#notice, stream.isDisplaced && stream.live ? words.displaced : "");
    this.#stage.classList.toggle("live", stream.live);
    this.#stage.classList.toggle("in-control", stream.inControl);
    this.#privacy.draw();
    this.#controls.draw();
    this.#fit.draw();
  }

  close() {
    this.#listeners.abort();
    this.root.remove();
  }
}
