// One RFB connection, drawn by noVNC.

import { openSocket } from "../credentials.js";
import { words } from "../words/index.js";
import { Keyboard } from "./keyboard.js";
import { forwardPastes } from "./paste.js";

/** @import { Bot } from "../bot.js" */
/** @import { Rfb } from "../types.js" */
/** @typedef {new (target: HTMLElement, socket: WebSocket, options: object) => Rfb} RfbClass */

/** The close code for a holder whom another person has displaced. */
export const CONTROL_TAKEN = 4000;
/** That for a viewer past the limit. */
export const FULL = 1013;

/**
 * Loaded on demand, so that the pane can offer to install noVNC.
 * @returns {Promise<RfbClass>}
 */
export async function loadNoVnc() {
  // noVNC 1.6 and 1.7 try an H.264 decoder as they load, which on Android may never answer. Xvnc sends no H.264.
  Reflect.deleteProperty(window, "VideoDecoder");
  return (await import(new URL("../../novnc/core/rfb.js", import.meta.url).href)).default;
}

export class RfbConnection {
  #rfb;
  #input;
  #keyboard;
  #open = true;
  #listeners = new AbortController();

  /**
   * @param {RfbClass} Rfb
   * @param {Bot} bot
   * @param {HTMLElement} target
   * @param {string} ticket
   * @param {{onlive: () => void, onend: (event: CloseEvent) => void}} handlers
   */
  constructor(Rfb, bot, target, ticket, { onlive, onend }) {
    const { signal } = this.#listeners;
    // A reload closes the socket with 1001, which must not hand back in the middle of a password.
    const socket = openSocket("api/display/ws?on_close=keep", "ticket", ticket);
    this.#input = bot.input;
    bot.input.govern(socket);
    this.#rfb = Object.assign(new Rfb(target, socket, { shared: true }), {
      viewOnly: true,
      scaleViewport: true,
      // A tap must not take the focus from a phone's keyboard.
      focusOnClick: false,
      qualityLevel: 7,
      background: "transparent",
    });
    this.#rfb.addEventListener("connect", onlive, { signal });
    this.#rfb.addEventListener("disconnect", () => {
      this.#open = false;
    });
    // noVNC does not pass the close code on.
    socket.addEventListener("close", onend, { signal });
    const canvas = /** @type {HTMLCanvasElement} */ (target.querySelector("div:last-child > canvas"));
    Object.assign(canvas, { tabIndex: 0, role: "application", ariaLabel: words.screen });
    forwardPastes(target, this.#rfb, bot, signal);
    this.#keyboard = new Keyboard(target, canvas, this.#rfb, bot.input, signal);
  }

  /**
   * A courtesy to the person: the server drops a watcher's input whatever the page does.
   * @param {boolean} inControl
   */
  setControl(inControl) {
    if (this.#rfb.viewOnly !== inControl) return;
    this.#rfb.viewOnly = !inControl;
    // Only a field that the person is typing in keeps the focus, as when the connection comes back under them.
    const { activeElement } = document;
    if (activeElement?.id === "composer" || (inControl && !activeElement?.matches("input, textarea"))) this.focus();
  }

  focus() {
    this.#keyboard.focus();
  }

  close() {
    this.#input.sent = 0;
    this.#listeners.abort();
    if (this.#open) this.#rfb.disconnect();
  }
}
