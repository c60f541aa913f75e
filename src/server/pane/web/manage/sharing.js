// The sections for letting others at a bot: agents, and people who come through a link.

import { element } from "../dom.js";
import { lengthOfTime, timeOf } from "../timeline/describe.js";
import { words } from "../words/index.js";
import { base, choice, copyable, labelled, Section } from "./parts.js";

/** @import { Bot } from "../bot.js" */
/** @import { Device, ListedLink, Snippets } from "../types.js" */

const LIFETIMES = [3600, 8 * 3600, 86400, 7 * 86400];

/**
 * @param {Snippets} snippets
 * @returns {HTMLElement[]}
 */
function offer({ mcp, playwright, hermes }) {
  return [copyable(words.manage.mcp, mcp), copyable("Hermes", hermes), copyable("Playwright", playwright)];
}

/**
 * @param {Bot} bot
 * @returns {HTMLElement}
 */
export function connectSection(bot) {
  const section = new Section("connect", words.manage.connect, words.manage.connectDetail);
  section.run(async () => section.body.append(...offer(await bot.call("botscreen.snippets"))));
  return section.root;
}

/**
 * @param {Bot} bot
 * @returns {HTMLElement}
 */
export function tokensSection(bot) {
  const text = words.manage;
  const section = new Section("tokens", text.tokens, text.tokensDetail);
  const [list, made] = [element("ul", {}), element("div", { className: "body" })];
  const name = element("input", { maxLength: 60, autocomplete: "off" });
  const refresh = async () => {
    /** @type {Device[]} */
    const tokens = (await bot.call("botscreen.tokens.list")).tokens;
    const item = (/** @type {Device} */ { id, name, last_seen }) =>
      section.item(name || id, words.devices.lastSeen(timeOf(last_seen)), words.devices.revoke, async () => {
        await bot.call("botscreen.tokens.revoke", { id });
        made.replaceChildren();
        await refresh();
      });
    list.replaceChildren(...tokens.map(item));
  };
  const form = section.form(text.newToken, [labelled(text.name, name)], async () => {
    const { snippets, is_unconfined } = await bot.call("botscreen.tokens.create", { name: name.value, base: base() });
    const notes = [text.shownOnce, ...(is_unconfined ? [text.unconfinedToken] : [])];
    made.replaceChildren(...notes.map((note) => element("p", {}, note)), ...offer(snippets));
    form.reset();
    await refresh();
  });
  section.body.append(list, form, made);
  section.run(refresh);
  return section.root;
}

/**
 * @param {Bot} bot
 * @returns {HTMLElement}
 */
export function linksSection(bot) {
  const text = words.manage;
  const section = new Section("links", text.links, text.linksDetail);
  const [list, made] = [element("ul", {}), element("div", { className: "body" })];
  const name = element("input", { maxLength: 40, autocomplete: "off" });
  const role = choice(Object.entries(text.roles));
  const lifetime = choice(LIFETIMES.map((seconds) => [String(seconds), lengthOfTime(seconds)]));
  const refresh = async () => {
    /** @type {ListedLink[]} */
    const links = (await bot.call("botscreen.links.list")).links;
    const item = (/** @type {ListedLink} */ { id, name, role, expires }) =>
      section.item(
        name || id,
        `${text.roles[role]} · ${text.until(timeOf(expires))}`,
        words.devices.revoke,
        async () => {
          await bot.call("botscreen.links.revoke", { id });
          made.replaceChildren();
          await refresh();
        },
      );
    list.replaceChildren(...links.map(item));
  };
  const fields = [labelled(text.name, name), labelled(text.role, role), labelled(text.lifetime, lifetime)];
  const form = section.form(text.newLink, fields, async () => {
    const params = { name: name.value, role: role.value, seconds: Number(lifetime.value), base: base() };
    const { url, reach } = await bot.call("botscreen.links.create", params);
    const flaw = words.devices.flaws[/** @type {keyof typeof words.devices.flaws} */ (reach)] ?? "";
    made.replaceChildren(element("p", {}, `${text.shownOnce} ${flaw}`), copyable(text.link, url));
    form.reset();
    await refresh();
  });
  section.body.append(list, form, made);
  section.run(refresh);
  return section.root;
}
