// Creating, renaming and deleting bots.

import { sentence } from "../condition.js";
import { confirmed, prompted } from "../dialog.js";
import { button, element } from "../dom.js";
import { describe } from "../rpc.js";
import { words } from "../words/index.js";
import { Section } from "./parts.js";

/** @import { Bot } from "../bot.js" */
/** @import { Bots } from "../bots.js" */
/** @import { Losses } from "../types.js" */

/**
 * Asks for a name until the server takes one, and then shows that bot.
 * @param {Bots} bots
 * @param {string} action
 * @param {string} detail
 * @param {(name: string) => Promise<{profile: string}>} work
 * @param {string} first the name in the field
 */
async function askForName(bots, action, detail, work, first = "") {
  const field = {
    ariaLabel: words.manage.name,
    required: true,
    maxLength: 64,
    autocapitalize: "off",
    spellcheck: false,
  };
  for (let name = await prompted(action, detail, { ...field, value: first }); name !== null; ) {
    try {
      const { profile } = await work(name);
      await bots.refresh();
      location.hash = new URLSearchParams({ profile, view: "settings" }).toString();
      return;
    } catch (error) {
      name = await prompted(action, sentence(describe(error)), { ...field, value: name });
    }
  }
}

/**
 * @param {Bots} bots
 * @returns {HTMLElement}
 */
export function newBotButton(bots) {
  const text = words.manage;
  const create = (/** @type {string} */ name) => bots.all[0].call("botscreen.bots.create", { name });
  return Object.assign(
    button(text.newBot, () => askForName(bots, text.create, text.nameDetail, create)),
    { className: "settings" },
  );
}

/**
 * @param {Bots} bots
 * @param {Bot} bot
 * @returns {HTMLElement}
 */
export function identitySection(bots, bot) {
  const text = words.manage;
  const isFixed = bot.profile === "default";
  const section = new Section("identity", text.thisBot, isFixed ? text.defaultIsFixed : text.thisBotDetail);
  const rename = () =>
    askForName(
      bots,
      text.rename,
      text.renameDetail,
      (name) => bot.call("botscreen.bots.rename", { name }),
      bot.profile,
    );
  const remove = async () => {
    /** @type {Losses} */
    const losses = await bot.call("botscreen.bots.losses");
    const kept = losses.keeps_hermes ? [element("p", {}, text.hermesStays)] : [];
    if (!(await confirmed(text.delete, text.confirmDelete(bot.name, losses), ...kept))) return;
    const { warning } = await bot.call("botscreen.bots.delete", { name: bot.profile });
    await bots.refresh();
    location.hash = "";
    if (warning) bots.all[0].tell(`${bot.name}: ${warning}`);
  };
  const actions = [
    button(text.rename, () => section.run(rename), { disabled: isFixed }),
    Object.assign(
      button(text.delete, () => section.run(remove), { disabled: isFixed }),
      { className: "bad" },
    ),
  ];
  section.body.append(element("div", { className: "row" }, ...actions));
  return section.root;
}
