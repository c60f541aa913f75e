// One bot's screen as the pane knows it: its status, its lease, and our link to it. It draws nothing.

import { Backoff } from "./backoff.js";
import { loadViewer, saveViewer } from "./credentials.js";
import { CONTROL_TAKEN, Link, loadNoVnc } from "./link.js";
import { Disconnected } from "./rpc.js";
import { words } from "./words.js";

/** @import { Rpc } from "./rpc.js" */
/** @import { Lease, Needs, Observation, Status } from "./types.js" */

export class Screen {
  /** @type {Status | null} */
  status = null;
  /** @type {Needs | null} */
  needs = null;
  /** Pixels are arriving. */
  live = false;
  /** @type {string | null} The method that a button called, until its answer comes. */
  pending = null;
  /** The latest step of that method, if it is slow. */
  progress = "";
  /** A failure or a piece of news for the person. */
  notice = "";
  needsReload = false;

  #rpc;
  #profile;
  #target;
  #onchange;
  /** @type {Link | null} */
  #link = null;
  /** @type {string | null} Our viewer id, once this connection has been given it. */
  #viewerId = null;
  #attaching = false;
  #backoff = new Backoff();

  /**
   * @param {Rpc} rpc
   * @param {string | null} profile null for the server's own
   * @param {HTMLElement} target where the picture goes
   * @param {() => void} onchange
   */
  constructor(rpc, profile, target, onchange) {
    this.#rpc = rpc;
    this.#profile = profile;
    this.#target = target;
    this.#onchange = onchange;
    rpc.on("state", (state) => {
      this.#viewerId = null;
      this.#detach();
      if (state === "open") this.refresh();
    });
    this.on("display.status", (status) => this.#accept(status));
    this.on("display.lease", ({ lease }) => this.#acceptLease(lease));
    this.on("botscreen.progress", ({ step }) => {
      this.progress = step;
      this.#changed();
    });
  }

  /** @returns {"agent" | "you" | "other"} */
  get holder() {
    if (this.status?.lease.holder !== "human") return "agent";
    return this.status.lease.viewer_hash === loadViewer(this.status.profile_key)?.hash ? "you" : "other";
  }

  /** @returns {boolean} Whether there is something to install before the screen can be shown. */
  get lacksPackages() {
    const cannotRun = this.status?.installed === false && !this.status.running;
    return cannotRun || (this.needs?.missing.includes("noVNC") ?? false);
  }

  /**
   * Listens for the server's events and requests that concern this screen.
   * @param {string} type
   * @param {(payload: any) => void} listener
   */
  on(type, listener) {
    this.#rpc.on(type, (payload) => {
      if (payload.profile_key === this.status?.profile_key) listener(payload);
    });
  }

  async refresh() {
    try {
      this.needs = await this.#call("botscreen.needs");
      const status = await this.#call("display.status");
      // This is the truth even if its epoch is lower, as when the state folder was deleted.
      this.status = null;
      this.#accept(status);
    } catch (error) {
      this.#report(error);
    }
  }

  /**
   * Calls a method on behalf of a button.
   * @param {string} method
   * @param {object} params
   * @returns {Promise<boolean>} whether it worked
   */
  async act(method, params = {}) {
    this.pending = method;
    this.progress = "";
    this.notice = "";
    this.#changed();
    try {
      const result = await this.#call(method, params);
      if ("state" in result) this.#accept(result);
      else if ("lease" in result) this.#acceptLease(result.lease);
      return true;
    } catch (error) {
      this.#report(error);
      return false;
    } finally {
      this.pending = null;
      this.#changed();
    }
  }

  takeOver() {
    this.act("display.lease.acquire", { viewer_id: this.#viewerId });
  }

  /** Ends our own hold and no other. `force` only vouches for an id that predates this connection. */
  handBack() {
    const viewer = this.status && loadViewer(this.status.profile_key);
    if (viewer) this.act("display.lease.release", { viewer_id: viewer.id, force: !this.#viewerId });
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  #call(method, params = {}) {
    return this.#rpc.call(method, { profile: this.#profile, ...params });
  }

  /** @param {Status} status */
  #accept(status) {
    this.status = { ...status, lease: this.status?.lease ?? status.lease };
    this.#acceptLease(status.lease);
    this.#attach();
  }

  /** @param {Lease} lease */
  #acceptLease(lease) {
    // Events and results can overtake each other.
    if (this.status && lease.epoch >= this.status.lease.epoch) this.status.lease = lease;
    if (this.notice === words.displaced && this.holder !== "other") this.notice = "";
    this.#changed();
  }

  async #attach() {
    if (this.#link || this.#attaching || !this.status?.running || this.lacksPackages) return;
    const key = this.status.profile_key;
    this.#attaching = true;
    this.#backoff.cancel();
    try {
      const Rfb = await loadNoVnc();
      // The server gives the old id back if it is the holder's, and so control survives a reload.
      /** @type {Observation} */
      const observed = await this.#call("display.observe", { viewer_id: loadViewer(key)?.id });
      this.#viewerId = observed.viewer_id;
      saveViewer(key, { id: observed.viewer_id, hash: observed.viewer_hash });
      this.#link = new Link(Rfb, this.#target, observed.ticket, {
        onlive: () => {
          this.live = true;
          this.#backoff.succeed();
          this.#changed();
        },
        onend: (code) => {
          if (code === CONTROL_TAKEN) this.notice = words.displaced;
          this.#detach();
          this.#backoff.schedule(() => this.refresh());
        },
      });
      this.#acceptLease(observed.lease);
    } catch (error) {
      // A browser never retries a module that failed to load, so only a reload can mend that.
      this.needsReload = error instanceof TypeError || error instanceof SyntaxError;
      if (this.needsReload) this.#report(error);
      else this.#backoff.schedule(() => this.refresh());
    } finally {
      this.#attaching = false;
    }
  }

  #detach() {
    this.#link?.close();
    this.#link = null;
    this.live = false;
    this.#changed();
  }

  /** @param {unknown} error */
  #report(error) {
    if (error instanceof Error && !(error instanceof Disconnected)) this.notice = error.message;
    this.#changed();
  }

  #changed() {
    this.#link?.setControl(this.live && this.holder === "you");
    this.#onchange();
  }
}
