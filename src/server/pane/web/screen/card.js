// The card that stands in for the picture whenever there is none, with the reason and the next step.

import { conditionOf } from "../condition.js";
import { button, element, message } from "../dom.js";
import { words } from "../words/index.js";

/** @import { Bot } from "../bot.js" */
/** @import { Install } from "./install.js" */
/** @import { Stream } from "./stream.js" */

/**
 * @param {Bot} bot
 * @param {Stream} stream
 * @param {Install} install
 * @returns {HTMLElement[]} nothing while the picture is live
 */
export function cardContent(bot, stream, install) {
  if (stream.live) return [];
  if (install.isWanted) return install.content();
  const condition = conditionOf(bot);
  if (condition) {
    const actions = condition.actions.length > 0;
    return [
      ...message(condition.title, ...condition.details),
      ...(actions ? [element("div", { className: "row" }, ...condition.actions)] : []),
    ];
  }
  if (stream.isPrivate) return message(stream.isDisplaced ? words.takenOver : words.privateTitle, words.privateDetail);
  if (!stream.needsReload) return message(words.connecting);
  return [...message(words.loadFailed), button(words.reload, () => location.reload(), { primary: true })];
}
