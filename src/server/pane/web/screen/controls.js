// The strip under the picture: its size, and for the holder, the ways to type that a keyboard lacks.

import { button, byId, element, iconButton, update } from "../dom.js";
import { icon } from "../icons.js";
import { words } from "../words/index.js";
import { askForText } from "./text.js";

/** @import { Bot } from "../bot.js" */
/** @import { IconName } from "../icons.js" */
/** @import { Fields } from "./fields.js" */
/** @import { Fit } from "./fit.js" */
/** @import { SoftKeyboard } from "./soft-keyboard.js" */
/** @import { Stream } from "./stream.js" */
/** @import { Zoom } from "./zoom.js" */

/** The keys that a browser keeps for itself, or that a phone lacks, each with its name in X. */
const KEYS = {
  Esc: "Escape",
  Tab: "Tab",
  Enter: "Return",
  "←": "Left",
  "↑": "Up",
  "↓": "Down",
  "→": "Right",
  PgUp: "Page_Up",
  PgDn: "Page_Down",
  "Ctrl+A": "ctrl+a",
  "Ctrl+L": "ctrl+l",
  "Ctrl+T": "ctrl+t",
  "Ctrl+W": "ctrl+w",
  "Ctrl+N": "ctrl+n",
  "Ctrl+Tab": "ctrl+Tab",
  "Alt+Tab": "alt+Tab",
  "Alt+F4": "alt+F4",
};

const ZOOM_STEP = 1.5;

export class Controls {
  #keys = element("div", { className: "keys", role: "group", ariaLabel: words.keys });
  #typing = element("div", { className: "row" });
  #sizing = element("div", { className: "row sizing" });
  root = element("div", { id: "controls" }, this.#typing, this.#keys, this.#sizing);

  #bot;
  #stream;
  #keyboard;
  #zoom;
  #fit;
  #onchange;

  /**
   * @param {Bot} bot
   * @param {Stream} stream
   * @param {{keyboard: SoftKeyboard, fields: Fields, zoom: Zoom, fit: Fit}} parts
   * @param {AbortSignal} signal
   * @param {() => void} onchange
   */
  constructor(bot, stream, { keyboard, fields, zoom, fit }, signal, onchange) {
    this.#bot = bot;
    this.#stream = stream;
    this.#keyboard = keyboard;
    this.#zoom = zoom;
    this.#fit = fit;
    this.#onchange = onchange;
    this.#keys.append(
      ...Object.entries(KEYS).map(([label, key]) =>
        element("button", { type: "button", onclick: () => this.#press(key) }, label),
      ),
    );
    this.#typing.append(
      Object.assign(
        labelled("keyboard", words.keyboard, () => fields.toggleKeyboard()),
        { className: "touch-only" },
      ),
      labelled("text", words.typeText, () => this.#askForText()),
    );
    // A press on a button must not take the focus from the screen, or fold a phone's keyboard away.
    this.root.addEventListener("mousedown", (event) => event.preventDefault());
    document.addEventListener("fullscreenchange", onchange, { signal });
    // A word that is being composed belongs where the cursor was before the tap.
    window.addEventListener("pointerdown", () => keyboard.catchUp(), { capture: true, signal });
    window.addEventListener("keydown", (event) => this.#letGo(event), { capture: true, signal });
  }

  draw() {
    const { factor } = this.#zoom;
    const isFull = document.fullscreenElement !== null;
    this.root.hidden = !this.#stream.live && this.#bot.holder !== "you";
    this.#keys.hidden = this.#typing.hidden = this.#bot.holder !== "you";
    const refit = () => {
      this.#fit.toggle();
      this.#zoom.set(1);
      this.#onchange();
    };
    update(this.#sizing, [
      iconButton("minus", words.zoomOut, () => this.#zoom.set(this.#zoom.factor / ZOOM_STEP), {
        disabled: factor === 1,
      }),
      button(words.fit, () => this.#zoom.set(1), { disabled: factor === 1 }),
      iconButton("plus", words.zoomIn, () => this.#zoom.set(this.#zoom.factor * ZOOM_STEP), {
        className: "icon wide-only",
      }),
      this.#bot.holder === "you" && iconButton("fit", words.fitScreen, refit, { ariaPressed: String(this.#fit.isOn) }),
      document.fullscreenEnabled &&
        iconButton("expand", words.fullScreen, toggleFullScreen, {
          ariaPressed: String(isFull),
          className: "icon wide-only",
        }),
    ]);
  }

  /** @param {string} key */
  #press(key) {
    this.#keyboard.press(key);
    // What is typed next is meant for the screen, and must not go into the chat.
    if (!this.#keyboard.purpose && !this.root.contains(document.activeElement)) this.#stream.focus();
  }

  async #askForText() {
    this.#bot.tell("");
    this.#keyboard.type(await askForText());
    this.#stream.focus();
  }

  /**
   * The screen takes every key from the holder, Tab too, so a keyboard needs a way out of it.
   * @param {KeyboardEvent} event
   */
  #letGo(event) {
    const isOnScreen = event.target instanceof Element && event.target.closest("#stage :is(#screen, #soft-keyboard)");
    if (event.key !== "Escape" || !event.shiftKey || !isOnScreen) return;
    event.stopPropagation();
    event.preventDefault();
    [...byId("actions").querySelectorAll("button")].at(-1)?.focus();
  }
}

/**
 * @param {IconName} name
 * @param {string} label
 * @param {() => unknown} action
 * @returns {HTMLElement}
 */
function labelled(name, label, action) {
  return element(
    "button",
    { type: "button", ariaLabel: label, onclick: () => action() },
    icon(name),
    element("span", {}, label),
  );
}

/** The whole page goes, so that the way to hand back stays in view. */
function toggleFullScreen() {
  if (document.fullscreenElement) document.exitFullscreen();
  else document.documentElement.requestFullscreen();
}
