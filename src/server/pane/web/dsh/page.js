// The settings page for DeepSeek Harness. The address names its tab and DSH's profile.

import { byId, element, update } from "../dom.js";
import { backToBots } from "../toolbar.js";
import { words } from "../words/index.js";
import { connection } from "./connection.js";
import { overview } from "./overview.js";
import { attempt, note } from "./parts.js";
import { diagnostics, preview } from "./reports.js";
import { skills } from "./skills.js";

/** @import { Rpc } from "../rpc.js" */
/** @import { Session } from "./types.js" */

const TABS = { overview, connection, skills, preview, diagnostics };

export class DshPage {
  bot = undefined;
  #tabs = element("nav", { ariaLabel: words.dsh.title });
  #content = element("div", { className: "sections" });
  root = element(
    "div",
    { className: "scroller", tabIndex: -1 },
    element("div", { id: "dsh" }, this.#tabs, this.#content),
  );

  #rpc;
  /** The fragment that is on show. A tab is built once for each, so that a bot's event clears no form. */
  #shown = "";

  /** @param {Rpc} rpc */
  constructor(rpc) {
    this.#rpc = rpc;
  }

  draw() {
    update(byId("bar"), [backToBots(), element("h1", {}, words.dsh.title)]);
    if (this.#rpc.state !== "open" || this.#shown === location.hash) return;
    this.#shown = location.hash;
    this.#content.replaceChildren(element("p", { className: "quiet" }, words.dsh.loading));
    this.#load();
  }

  close() {}

  async #load() {
    const shown = this.#shown;
    const address = new URLSearchParams(shown.slice(1));
    const names = /** @type {(keyof TABS)[]} */ (Object.keys(TABS));
    const current = names.find((name) => name === address.get("dsh")) ?? "overview";
    /** @type {(key: string, value: string) => string} */
    const href = (key, value) => `#${new URLSearchParams({ ...Object.fromEntries(address), [key]: value })}`;
    /** @type {(name: keyof TABS) => HTMLElement} */
    const tab = (name) =>
      element("a", { href: href("dsh", name), ariaCurrent: name === current ? "page" : null }, words.dsh.tabs[name]);
    update(this.#tabs, names.map(tab));

    /** @type {Session["call"]} */
    const call = (method, params) =>
      this.#rpc.call(`botscreen.dsh.${method}`, { dsh_profile: address.get("dsh_profile"), ...params });
    const failure = note();
    const sections = await attempt(failure, async () =>
      TABS[current]({ status: await call("status"), call, href, reload: () => this.#load() }),
    );
    if (shown === this.#shown) this.#content.replaceChildren(...(sections ?? [failure]));
  }
}
