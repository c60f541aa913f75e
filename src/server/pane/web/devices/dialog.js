// The owner's dialog for being reached: remembered devices, pairing a phone, and notifications.

import { sentence } from "../condition.js";
import { deviceId, saveDevice } from "../credentials.js";
import { button, element, iconButton, show, update } from "../dom.js";
import { describe } from "../rpc.js";
import { language, words } from "../words/index.js";
import { deviceName } from "./pairing.js";
import { qrCode } from "./qr.js";

/** @import { Rpc } from "../rpc.js" */
/** @import { Device, Invitation, Trial } from "../types.js" */

/** So that a phone shows up as soon as it has been paired. */
const REFRESH_MS = 1500;

/**
 * @param {Rpc} rpc
 * @param {string} [profile] whose notifications are tried
 * @returns {HTMLElement}
 */
export function toDevices(rpc, profile) {
  const open = () => new DevicesDialog(rpc, profile);
  return iconButton("phone", words.devices.title, open, { className: "icon settings", id: "show-devices" });
}

class DevicesDialog {
  #list = element("ul", { className: "devices" });
  #adding = element("div", { className: "row" });
  #pairing = element("div", { className: "pairing" });
  #notifying = element("div", { className: "row" });
  #results = element("div", { ariaLive: "polite" });
  #failure = element("p", { className: "bad", role: "alert", hidden: true });
  #dialog = element("dialog", { id: "devices", ariaLabel: words.devices.title });

  #rpc;
  #profile;
  /** @type {Device[] | null} */
  #devices = null;
  /** @type {(Invitation & {expiry: number}) | null} */
  #invitation = null;
  /** @type {Trial | null} */
  #trial = null;
  #isBusy = false;

  /**
   * @param {Rpc} rpc
   * @param {string | undefined} profile
   */
  constructor(rpc, profile) {
    this.#rpc = rpc;
    this.#profile = profile;
    const text = words.devices;
    const close = iconButton("close", words.dismiss, () => this.#dialog.close());
    this.#dialog.append(
      element("header", {}, element("h2", {}, text.title), close),
      element("section", {}, element("h3", {}, text.remembered), this.#list, this.#adding, this.#pairing),
      element("section", {}, element("h3", {}, text.notifications), this.#notifying, this.#results),
      this.#failure,
    );
    const timer = setInterval(() => this.#refresh(), REFRESH_MS);
    this.#dialog.onclose = () => {
      clearInterval(timer);
      this.#dialog.remove();
    };
    document.body.append(this.#dialog);
    this.#dialog.showModal();
    this.#refresh();
  }

  async #refresh() {
    /** @type {Device[] | undefined} */
    const devices = (await this.#rpc.call("botscreen.devices.list").catch(() => null))?.devices;
    const hasNew = devices?.some(({ id }) => !this.#devices?.some((known) => known.id === id));
    if (hasNew || Date.now() > (this.#invitation?.expiry ?? 0)) this.#invitation = null;
    this.#devices = devices ?? this.#devices;
    this.#draw();
  }

  #draw() {
    const [text, devices, invitation, trial] = [words.devices, this.#devices, this.#invitation, this.#trial];
    /** @type {(label: string, work: () => Promise<unknown>, primary?: boolean) => HTMLElement} */
    const offer = (label, work, primary) => button(label, () => this.#do(work), { primary, disabled: this.#isBusy });
    const line = (/** @type {string} */ content, className = "") => element("p", { className }, content);
    const row = (/** @type {Device} */ { id, name, last_seen }) => {
      const seen = new Date(last_seen * 1000).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
      const about = element(
        "div",
        {},
        element("strong", {}, name || id),
        line(id === deviceId() ? text.thisDevice : text.lastSeen(seen)),
      );
      return element(
        "li",
        { id: `device-${id}` },
        about,
        offer(text.revoke, () => this.#rpc.call("botscreen.devices.revoke", { id })),
      );
    };
    update(this.#list, devices?.length === 0 ? [element("li", {}, line(text.none))] : (devices ?? []).map(row));
    update(this.#adding, [
      !!devices && !devices.some(({ id }) => id === deviceId()) && offer(text.remember, () => this.#remember()),
      !!devices && !invitation && offer(text.pair, () => this.#invite(), true),
    ]);
    const flaw = (/** @type {Invitation | Trial} */ { reach }) =>
      reach in text.flaws && line(text.flaws[/** @type {keyof typeof text.flaws} */ (reach)], "bad");
    this.#pairing.hidden = !invitation;
    update(
      this.#pairing,
      invitation
        ? [qrCode(invitation.qr, text.pair), line(text.scan), element("code", {}, invitation.code), flaw(invitation)]
        : [],
    );

    const permission = isSecureContext && "Notification" in window ? Notification.permission : "unavailable";
    update(this.#notifying, [
      permission === "default" && offer(text.notifyHere, () => Notification.requestPermission()),
      offer(text.test, () => this.#test()),
    ]);
    update(this.#results, [
      permission !== "default" && line(text.inBrowser[permission]),
      ...(trial?.attempts ?? []).map(({ setting, error }) =>
        line(`${setting}: ${error ?? text.sent}`, error ? "bad" : ""),
      ),
      !!trial && flaw(trial),
    ]);
  }

  /** @param {() => Promise<unknown>} work */
  async #do(work) {
    this.#isBusy = true;
    this.#draw();
    show(
      this.#failure,
      await work().then(
        () => "",
        (error) => sentence(describe(error)),
      ),
    );
    this.#isBusy = false;
    await this.#refresh();
  }

  async #remember() {
    saveDevice((await this.#rpc.call("botscreen.devices.remember", { name: deviceName() })).token);
  }

  async #invite() {
    /** @type {Invitation} */
    const invitation = await this.#rpc.call("botscreen.devices.pair", { base: new URL(".", location.href).href });
    this.#invitation = { ...invitation, expiry: Date.now() + invitation.expires_in * 1000 };
  }

  async #test() {
    this.#trial = null;
    this.#trial = await this.#rpc.call("botscreen.notify.test", { profile: this.#profile });
  }
}
