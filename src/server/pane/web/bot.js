// One bot as the pane knows it: its screen's status and its lease. It draws nothing.

import { loadViewer } from "./credentials.js";
import { Folder } from "./files/folder.js";
import { describe } from "./rpc.js";
import { Clipboard } from "./screen/clipboard.js";
import { InputQueue } from "./screen/queue.js";

/** @import { Rpc } from "./rpc.js" */
/** @import { Choice, Keyboard, Lease, Roster, Status } from "./types.js" */

export class Bot {
  /** @type {Status | null} */
  status = null;
  /** @type {string | null} The method that a button called, until its answer comes. */
  pending = null;
  /** The latest step of that method, if it is slow. */
  progress = "";
  /** A failure or a notice for the person. */
  notice = "";
  /** What the person has typed in the chat and not sent. */
  draft = "";
  /** @type {Keyboard | null} Who gets our keys, while we have control and the screen is on show. */
  keyboard = null;
  input = new InputQueue(this);
  clipboard = new Clipboard(this);

  #rpc;
  #onchange;

  /**
   * @param {Rpc} rpc
   * @param {Roster["bots"][number]} card
   * @param {Roster["link"]} link
   * @param {() => void} onchange
   */
  constructor(rpc, card, link, onchange) {
    this.profile = card.profile;
    this.key = card.profile_key;
    this.name = card.display_name;
    this.link = link;
    this.folder = new Folder(this, onchange);
    this.#rpc = rpc;
    this.#onchange = onchange;
  }

  /** @returns {string} The address of its page. */
  get href() {
    return `#${new URLSearchParams({ profile: this.profile })}`;
  }

  /** @returns {"agent" | "you" | "other"} */
  get holder() {
    if (this.status?.lease.holder !== "human") return "agent";
    return this.status.lease.viewer_hash === loadViewer(this.key)?.hash ? "you" : "other";
  }

  /** @returns {string} What it has asked for, until someone has taken over to see to it. */
  get plea() {
    return this.holder === "agent" ? (this.status?.needs_you?.reason ?? "") : "";
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  call(method, params = {}) {
    return this.#rpc.call(method, { profile: this.profile, ...params });
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  callAsViewer(method, params = {}) {
    return this.call(method, { viewer_id: loadViewer(this.key)?.id, ...params });
  }

  /**
   * Listens for the server's events and requests that concern this bot.
   * @param {string} type
   * @param {(payload: any) => void} listener
   * @param {AbortSignal} signal
   */
  on(type, listener, signal) {
    this.#rpc.on(type, (payload) => payload.profile_key === this.key && listener(payload), signal);
  }

  async refresh() {
    try {
      const status = await this.call("display.status");
      // This is the truth even if its epoch is lower, as when the state folder was deleted.
      this.status = null;
      this.accept(status);
    } catch (error) {
      this.tell(describe(error));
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
    this.tell("");
    try {
      const result = await this.call(method, params);
      if ("state" in result) this.accept(result);
      else if ("lease" in result) this.acceptLease(result.lease);
      return true;
    } catch (error) {
      this.notice = describe(error);
      return false;
    } finally {
      this.pending = null;
      this.#onchange();
    }
  }

  /** @returns {Promise<Keyboard | null>} */
  askKeyboard() {
    return this.callAsViewer("botscreen.keyboard").catch(() => null);
  }

  /**
   * @param {Choice} choice
   * @returns {Promise<boolean>} whether it worked
   */
  choose(choice) {
    return this.act("botscreen.choose", { viewer_id: loadViewer(this.key)?.id, choice });
  }

  /** Has the part that does not answer restarted, though we have control. */
  mend() {
    this.act("botscreen.mend", { viewer_id: loadViewer(this.key)?.id });
  }

  /**
   * Ends our own hold and no other. `force` only vouches for an id that may predate this connection.
   * @param {string} note for the bot
   */
  handBack(note = "") {
    this.#actAfterInput("display.lease.release", { note, force: !this.link });
  }

  /**
   * Ends the request for help, and with it any hold of ours.
   * @param {string} note for the bot
   */
  decline(note) {
    this.#actAfterInput("botscreen.help.decline", { note });
  }

  /**
   * @param {string} method
   * @param {object} own its parameters
   */
  #actAfterInput(method, own) {
    this.pending = method;
    this.input.add({
      run: (isVoid) => {
        const params = { viewer_id: loadViewer(this.key)?.id, after_bytes: this.input.sent, ...own };
        if (!isVoid) return this.act(method, params);
        this.pending = null;
        return this.#onchange();
      },
    });
    this.#onchange();
  }

  /** @param {string} notice */
  tell(notice) {
    this.notice = notice;
    this.#onchange();
  }

  /** @param {Status} status */
  accept(status) {
    this.status = { ...status, lease: this.status?.lease ?? status.lease };
    this.acceptLease(status.lease);
  }

  /** @param {Lease} lease */
  acceptLease(lease) {
    // Events and results can overtake each other.
    if (this.status && lease.epoch >= this.status.lease.epoch) this.status.lease = lease;
    if (this.holder !== "you") this.clipboard.reset();
    this.#onchange();
  }

  /** @param {string} step */
  acceptProgress(step) {
    this.progress = step;
    this.#onchange();
  }
}
