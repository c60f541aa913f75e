// The section for the sites that a bot is signed in to.

import { confirmed } from "../dialog.js";
import { button, element } from "../dom.js";
import { words } from "../words/index.js";
import { Section } from "./parts.js";

/** @import { Bot } from "../bot.js" */

/**
 * @param {Bot} bot
 * @returns {HTMLElement}
 */
export function sitesSection(bot) {
  const text = words.manage;
  const section = new Section("sites", text.sites, text.sitesDetail);
  const list = element("ul", {});
  const refresh = async () => {
    /** @type {{site: string, cookies: number}[]} */
    const sites = (await bot.call("botscreen.sites.list")).sites;
    const item = (/** @type {(typeof sites)[number]} */ { site, cookies }) =>
      section.item(site, text.cookies(cookies), text.signOut, async () => {
        if (!(await confirmed(text.signOut, text.confirmSignOut(site)))) return "";
        await bot.call("botscreen.sites.signOut", { site });
        return await refresh();
      });
    list.replaceChildren(...sites.map(item));
    return sites.length === 0 ? text.noSites : "";
  };
  const signOutOfAll = async () => {
    if (!(await confirmed(text.signOutOfAll, text.confirmSignOutOfAll))) return "";
    await bot.call("botscreen.sites.signOut", { all: true });
    list.replaceChildren();
    return text.noSites;
  };
  const actions = [
    button(text.showSites, () => section.run(refresh)),
    button(text.signOutOfAll, () => section.run(signOutOfAll)),
  ];
  section.body.append(list, element("div", { className: "row" }, ...actions));
  return section.root;
}
