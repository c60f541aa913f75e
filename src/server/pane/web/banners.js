// Notices that have to be seen from any view: a lost connection, a bot that asks for help, and a hold on a
// screen that is not on show.

import { sentence } from "./condition.js";
import { prompted } from "./dialog.js";
import { button, byId, element, iconButton, update } from "./dom.js";
import { prefer, prefers } from "./preferences.js";
import { words } from "./words/index.js";

/** @import { Bot } from "./bot.js" */
/** @import { Bots } from "./bots.js" */
/** @import { Rpc } from "./rpc.js" */

/**
 * @param {Rpc} rpc
 * @param {Bots} bots
 * @param {Bot | undefined} shown
 * @param {boolean} isAtScreen false on its other pages
 */
export function drawBanners(rpc, bots, shown, isAtScreen) {
  const others = rpc.state === "open" ? bots.all.filter((bot) => bot !== shown || !isAtScreen) : [];
  const banners = [
    rpc.state === "lost" && banner("warning", `${words.reconnecting} ${words.reconnectingDetail}`),
    rpc.state === "open" && !!shown && isAtScreen && (plea(shown) || agentHint(shown)),
    ...bots.all
      .filter((bot) => rpc.state === "open" && (!shown || bot === shown))
      .map((bot) => hang(bot, bot === shown)),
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
 * @returns {HTMLElement | false}
 */
function plea(bot) {
  if (!bot.status?.needs_you) return false;
  const decline = async () => {
    const note = await prompted(words.decline, words.declineDetail, { ariaLabel: words.note, placeholder: words.note });
    if (note !== null) bot.decline(note);
  };
  const actions = bot.link === "watch" || bot.holder === "other" ? [] : [button(words.decline, decline)];
  return Object.assign(banner("plea", words.needsYou(bot.status.needs_you.reason), ...actions), {
    id: `plea-${bot.profile}`,
  });
}

/**
 * @param {Bot} bot
 * @returns {HTMLElement | false}
 */
function agentHint(bot) {
  const { status, link, holder } = bot;
  if (!status || status.has_agent || link || holder !== "agent" || prefers(bot, "no agent hint")) return false;
  const dismiss = () => {
    prefer(bot, "no agent hint", true);
    bot.tell(bot.notice);
  };
  const connect = element("a", { href: `${bot.href}&view=settings`, className: "button" }, words.manage.connect);
  return Object.assign(banner("aside", words.noAgent, connect, iconButton("close", words.dismiss, dismiss)), {
    id: `hint-${bot.profile}`,
  });
}

/**
 * @param {Bot} bot
 * @param {boolean} isShown
 * @returns {HTMLElement | false}
 */
function hang(bot, isShown) {
  const part = bot.status?.unresponsive?.part;
  if (!part) return false;
  const isAutomatic = bot.holder === "agent" || part === "window_manager";
  const asks = !isAutomatic && bot.holder === "you";
  const next = (isAutomatic && words.restartsSoon) || (asks && words.restartLoses) || "";
  const text = `${isShown ? "" : `${bot.name}: `}${words.hangs[part]} ${next}`;
  const actions = asks ? [button(words.restart, () => bot.mend())] : [];
  return Object.assign(banner("hold", text, ...actions), { id: `hang-${bot.profile}` });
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
