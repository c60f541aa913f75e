// The owner's page for one bot: connecting agents, sharing, settings, logins and its name.

import { byId, element, update } from "../dom.js";
import { ownerBar } from "../toolbar.js";
import { identitySection, newBotButton } from "./identity.js";
import { settingsSection } from "./settings.js";
import { connectSection, linksSection, tokensSection } from "./sharing.js";
import { sitesSection } from "./sites.js";

/** @import { Bot } from "../bot.js" */
/** @import { Bots } from "../bots.js" */

export class SettingsPage {
  root = element("div", { className: "scroller", tabIndex: -1 });
  #bots;

  /**
   * The sections are built once, so that a bot's event clears no form.
   * @param {Bots} bots
   * @param {Bot} bot
   */
  constructor(bots, bot) {
    this.#bots = bots;
    this.bot = bot;
    const sections = [connectSection, tokensSection, linksSection, sitesSection, settingsSection].map((build) =>
      build(bot),
    );
    this.root.append(element("div", { id: "manage" }, ...sections, identitySection(bots, bot)));
  }

  draw() {
    update(byId("bar"), [...ownerBar(this.bot, "settings"), newBotButton(this.#bots)]);
  }

  close() {
    // Its buttons may look the same as another page's, and must not be kept for those.
    byId("bar").replaceChildren();
  }
}
