// Our view of one screen: it keeps a connection to it open for as long as it runs. It draws nothing.

import { Backoff } from "../backoff.js";
import { deviceId, keepViewer, loadViewer, saveViewer } from "../credentials.js";
import { describe } from "../rpc.js";
import { CONTROL_TAKEN, FULL, loadNoVnc, RfbConnection } from "./connection.js";

/** @import { Bot } from "../bot.js" */
/** @import { Rpc } from "../rpc.js" */
/** @import { Needs, Observation } from "../types.js" */

export class Stream {
  /** @type {Needs | null} */
  needs = null;
  /** Pixels are arriving. */
  live = false;
  /** Another person has taken over from us, and still has control. */
  isDisplaced = false;
  needsReload = false;
  /** @type {string | null} Our viewer id, once this connection has been given it. */
  viewerId = null;

  #rpc;
  #bot;
  #target;
  #signal;
  #onchange;
  /** @type {RfbConnection | null} */
  #connection = null;
  /** An attempt, or the pause before the next one, is under way. */
  #isBusy = true;
  #hasLooked = false;
  #backoff = new Backoff();

  /**
   * @param {Rpc} rpc
   * @param {Bot} bot
   * @param {HTMLElement} target where the picture goes
   * @param {AbortSignal} signal ends the stream
   * @param {() => void} onchange
   */
  constructor(rpc, bot, target, signal, onchange) {
    this.#rpc = rpc;
    this.#bot = bot;
    this.#target = target;
    this.#signal = signal;
    this.#onchange = onchange;
    const renew = () => {
      this.viewerId = null;
      this.#detach();
      if (rpc.state === "open") this.refresh();
    };
    rpc.on("state", renew, signal);
    document.addEventListener("visibilitychange", () => document.hidden || this.#backoff.hurry(), { signal });
    signal.addEventListener("abort", () => this.#detach());
    this.refresh();
  }

  /** @returns {boolean} Whether there is something to install before the screen can be shown. */
  get lacksPackages() {
    const { status, link } = this.#bot;
    return (
      !link && ((status?.installed === false && !status.running) || (this.needs?.missing.includes("noVNC") ?? false))
    );
  }

  /** @returns {boolean} Whether our link shows nothing for now, because another person has control. */
  get isPrivate() {
    const { link, holder, key, status } = this.#bot;
    const hash = status?.lease.viewer_hash;
    return !!link && holder === "other" && !(hash && loadViewer(key, hash)?.hash === hash);
  }

  /** @returns {boolean} */
  get canTakeOver() {
    const { holder, link, status } = this.#bot;
    const isHidden = this.isPrivate && this.viewerId !== null && (status?.running ?? false);
    return holder !== "you" && link !== "watch" && (this.live || isHidden);
  }

  /** @returns {boolean} */
  get inControl() {
    return this.live && this.#bot.holder === "you";
  }

  async refresh() {
    if (!this.#bot.link) this.needs = await this.#bot.call("botscreen.needs").catch(() => this.needs);
    await this.#bot.refresh();
    // Whoever opens the link of a request has come to see to it, and the machine may have been restarted since.
    const { link, plea, status } = this.#bot;
    if (!this.#hasLooked && link === "control" && plea && status?.state === "stopped") this.#bot.act("display.start");
    this.#hasLooked = true;
    this.#isBusy = false;
    this.#onchange();
  }

  /** Call it after each change of the bot. */
  follow() {
    // The close can come before the lease's event, which the retry then fetches.
    this.isDisplaced &&= this.#isBusy || this.#bot.holder === "other";
    this.#connection?.setControl(this.inControl);
    const isWanted = this.#bot.status?.running && this.#rpc.state === "open" && !this.lacksPackages;
    if (!isWanted || this.#connection || this.#isBusy || this.needsReload || this.#signal.aborted) return;
    if (!this.isPrivate || !this.viewerId) this.#attach();
  }

  /** @param {string} reason */
  takeOver(reason) {
    if (this.#bot.link || deviceId()) keepViewer(this.#bot.key);
    this.#bot.act("display.lease.acquire", { viewer_id: this.viewerId, reason });
  }

  focus() {
    this.#connection?.focus();
  }

  /** Gets a viewer id and, unless the screen is private for now, connects to it. */
  async #attach() {
    this.#isBusy = true;
    try {
      const Rfb = await loadNoVnc();
      // The server gives the old id back if it is the holder's, and so control survives a reload.
      const viewer = loadViewer(this.#bot.key, this.#bot.status?.lease.viewer_hash);
      /** @type {Observation} */
      const observed = await this.#bot.call("display.observe", { viewer_id: viewer?.id });
      if (this.#signal.aborted) return;
      this.viewerId = observed.viewer_id;
      saveViewer(this.#bot.key, { id: observed.viewer_id, hash: observed.viewer_hash });
      if (!this.isPrivate) this.#connect(Rfb, observed.ticket);
      this.#isBusy = false;
      this.#bot.acceptLease(observed.lease);
      this.#onchange();
    } catch (error) {
      // An expired link lets us connect while another person holds control through it.
      if (error instanceof Error && error.cause === "link_lapsed") return this.#rpc.giveUp();
      // A browser never retries a module that failed to load, so only a reload can mend that.
      this.needsReload = error instanceof TypeError || error instanceof SyntaxError;
      if (this.needsReload) this.#bot.tell(describe(error));
      else this.#retry();
    }
  }

  /**
   * @param {Awaited<ReturnType<typeof loadNoVnc>>} Rfb
   * @param {string} ticket
   */
  #connect(Rfb, ticket) {
    this.#connection = new RfbConnection(Rfb, this.#bot, this.#target, ticket, {
      onlive: () => {
        this.live = true;
        this.#backoff.succeed();
        this.#onchange();
      },
      onend: ({ code, reason }) => {
        if (code === FULL) this.#bot.tell(reason);
        this.#retry();
        this.isDisplaced ||= code === CONTROL_TAKEN;
        this.#onchange();
      },
    });
  }

  #retry() {
    this.#detach();
    if (!this.#signal.aborted) this.#backoff.schedule(() => this.refresh());
  }

  #detach() {
    this.#backoff.cancel();
    this.#connection?.close();
    this.#connection = null;
    this.live = false;
    this.#isBusy = true;
  }
}
