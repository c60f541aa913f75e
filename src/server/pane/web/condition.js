// Why a bot has no running screen, and the one thing to do about it.

import { confirmed } from "./dialog.js";
import { button, element } from "./dom.js";
import { words } from "./words/index.js";

/** @import { Bot } from "./bot.js" */
/** @import { Status } from "./types.js" */
/** @typedef {{title: string, details: string[], actions: HTMLElement[], isTrouble?: boolean}} Condition */

/**
 * @param {Bot} bot
 * @returns {Condition | null} null while its screen runs
 */
export function conditionOf(bot) {
  const { status, pending } = bot;
  if (status?.running) return null;
  if (!status) return { title: bot.notice ? words.unavailable : words.connecting, details: [], actions: [] };
  if (pending === "display.start") return { title: words.starting, details: [bot.progress], actions: [] };
  if (pending === "display.switchSandboxImage") return { title: words.switching, details: [bot.progress], actions: [] };
  if (status.state !== "stopped" && status.state !== "unreachable")
    return { title: words[status.state], details: [], actions: [] };
  const condition = obstacle(bot, status) ?? stopped(bot, status);
  return bot.link === "watch" ? { ...condition, actions: [] } : condition;
}

/**
 * @param {Bot} bot
 * @param {Status} status
 * @returns {Condition | null}
 */
function obstacle(bot, { state, installed, image_switch: images, blocker, blocker_kind: kind }) {
  /** @type {(title: string, details: string[], ...actions: HTMLElement[]) => Condition} */
  const trouble = (title, details, ...actions) => ({ title, details, actions, isTrouble: true });
  /** @type {(...actions: HTMLElement[]) => HTMLElement[]} */
  const ownerOnly = (...actions) => (bot.link ? [] : actions);
  // The cause may have gone since: memory frees up, and files get fixed.
  const retry = button(words.retry, () => bot.act("display.start"), { primary: true });
  const cause = sentence(blocker ?? "");

  if (state === "unreachable") return trouble(words.unreachable, [words.unreachableDetail, cause], retry);
  if (!installed) {
    const install = element("a", { href: bot.href, className: "button primary" }, words.installMore);
    return trouble(words.installTitle, [], ...ownerOnly(install));
  }
  if (images) {
    /** @param {boolean} approve */
    const answer = (approve) => () => bot.act("display.switchSandboxImage", { approve });
    const answers = [
      button(words.switchImage, answer(true), { primary: true }),
      button(words.keepImage, answer(false)),
    ];
    return trouble(
      words.imageTitle,
      [words.imageDetail(images.current_image, images.target_image)],
      ...ownerOnly(...answers),
    );
  }
  if (kind === "placement") {
    const move = async () => (await confirmed(words.runHere, words.confirmRunHere)) && bot.act("botscreen.placeOnHost");
    return trouble(words.refusedPlace, [cause], ...ownerOnly(button(words.runHere, move, { primary: true })));
  }
  return (
    kind &&
    trouble({ memory: words.lowMemory, sandbox: words.sandboxNotReady, config: words.badConfig }[kind], [cause], retry)
  );
}

/**
 * @param {Bot} bot
 * @param {Status} status
 * @returns {Condition}
 */
function stopped(bot, { last_stop: stop }) {
  const why = stop !== null && stop.cause !== "requested" ? sentence(stop.detail) : words.stoppedDetail;
  return {
    title: words.stopped,
    details: [why],
    actions: [button(words.start, () => bot.act("display.start"), { primary: true })],
  };
}

/**
 * @param {string} text one of the server's messages, which are written to be chained
 * @returns {string}
 */
export function sentence(text) {
  return text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/(?<=[^.?!。？！])$/, ".");
}
