// Notices that have to be seen from any view: a lost connection, a bot that asks for help, and a hold on a
// screen that is not on show.

import { sentence } from "./condition.js";
import { button, byId, element, iconButton, update } from "./dom.js";
import { words } from "./words/index.js";

/** @import { Bot } from "./bot.js" */
/** @import { Bots } from "./bots.js" */
/** @import { Rpc } from "./rpc.js" */

/**
 * @param {Rpc} rpc
 * @param {Bots} bots
 * @param {Bot | undefined} shown
 */
export function drawBanners(rpc, bots, shown) {
  const others = rpc.state === "open" ? bots.all.filter((bot) => bot !== shown) : [];
  const plea = rpc.state === "open" ? shown?.status?.needs_you : null;
  const banners = [
    rpc.state === "lost" && banner("warning", `${words.reconnecting} ${words.reconnectingDetail}`),
    !!plea && banner("plea", words.needsYou(plea.reason)),
    ...bots.all
      .filter((bot) => bot.notice && rpc.state === "open" && (!shown || bot === shown))
      .map((bot) => notice(bot, bot === shown)),
    ...others.filter((bot) => bot.holder === "you").map(hold),
    // The overview has a badge for each.
    ...others
      .filter((bot) => shown && bot.plea)
      .map((bot) => banner("aside", words.botNeedsYou(bot.name, bot.plea), link(bot, words.open))),
  ];
  update(byId("banners"), banners);
}

/**
 * @param {Bots} bots
 * @param {Bot | undefined} shown
 * @returns {string} The tab's title.
 */
export function title(bots, shown) {
  const asking = bots.all.filter((bot) => bot.plea);
  const first = asking.find((bot) => bot === shown) ?? asking[0];
  const subject = first ? `(${asking.length}) ${words.botNeedsYou(first.name, first.plea)}` : shown?.name;
  return subject ? `${subject} · botscreen` : "botscreen";
}

/**
 * @param {Bot} bot
 * @param {boolean} isShown
 * @returns {HTMLElement}
 */
function notice(bot, isShown) {
  const text = isShown ? sentence(bot.notice) : `${bot.name}: ${bot.notice}`;
  return Object.assign(
    banner(
      "warning",
      text,
      iconButton("close", words.dismiss, () => bot.tell("")),
    ),
    { id: `notice-${bot.profile}` },
  );
}

/**
 * @param {Bot} bot
 * @returns {HTMLElement}
 */
function hold(bot) {
  return banner(
    "hold",
    words.stillInControl(bot.name),
    link(bot, words.goBack),
    button(words.handBack, () => bot.handBack()),
  );
}

/**
 * @param {Bot} bot
 * @param {string} label
 * @returns {HTMLElement}
 */
function link(bot, label) {
  return element("a", { href: bot.href, className: "button" }, label);
}

/**
 * @param {"warning" | "plea" | "hold" | "aside"} tone
 * @param {string} text
 * @param {HTMLElement[]} actions
 * @returns {HTMLElement}
 */
function banner(tone, text, ...actions) {
  return element("div", { className: `banner ${tone}` }, element("p", {}, text), ...actions);
}
