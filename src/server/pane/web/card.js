// The card that stands in for the picture whenever there is none, with the reason and the next step.

import { saveToken } from "./credentials.js";
import { button, byId, element, secretForm, update } from "./dom.js";
import { words } from "./words.js";

/** @import { Install } from "./install.js" */
/** @import { Rpc } from "./rpc.js" */
/** @import { Screen } from "./screen.js" */
/** @import { Status } from "./types.js" */

/**
 * @param {Rpc} rpc
 * @param {Screen} screen
 * @param {Install} install
 */
export function drawCard(rpc, screen, install) {
  const card = byId("card");
  const children = content(rpc, screen, install);
  card.hidden = children.length === 0;
  update(card, children);
  if (!card.contains(document.activeElement)) card.querySelector("input")?.focus();
}

/**
 * @param {Rpc} rpc
 * @param {Screen} screen
 * @param {Install} install
 * @returns {HTMLElement[]}
 */
function content(rpc, screen, install) {
  const { status } = screen;
  if (rpc.state === "refused") {
    const form = secretForm(words.token, words.signIn, (token) => {
      saveToken(token.trim());
      location.reload();
    });
    return [...message(words.signIn, rpc.hasToken && words.tokenWrong, words.tokenDetail), form];
  }
  if (rpc.state === "lost") return message(words.reconnecting, words.reconnectingDetail);
  if (!status) return message(screen.notice ? words.unavailable : words.connecting);
  if (screen.live) return [];
  if (install.isWanted) return install.content();
  if (screen.pending === "display.start") return message(words.starting, screen.progress);
  if (screen.pending === "display.switchSandboxImage") return message(words.switching, screen.progress);
  if (status.state === "unreachable") {
    const retry = button(words.retry, () => screen.act("display.start"), { primary: true });
    return [...message(words.unreachable, words.unreachableDetail, status.blocker ?? false), retry];
  }
  if (status.state === "stopped" && status.image_switch) return imageSwitch(screen, status.image_switch);
  if (status.state === "stopped") return stopped(screen, status);
  if (screen.needsReload)
    return [...message(words.loadFailed), button(words.reload, () => location.reload(), { primary: true })];
  return message(status.state === "running" ? words.connecting : words[status.state]);
}

/**
 * @param {Screen} screen
 * @param {Status} status
 * @returns {HTMLElement[]}
 */
function stopped(screen, { last_stop: stop, blocker }) {
  const why = stop !== null && stop.cause !== "requested" && stop.detail !== blocker && words.stoppedBecause(stop.detail);
  return [
    ...message(words.stopped, why, blocker ? words.blocked(blocker) : words.stoppedDetail),
    // Enabled in spite of a blocker, which may have gone since: memory frees up, and files get fixed.
    button(words.start, () => screen.act("display.start"), { primary: !blocker }),
  ];
}

/**
 * @param {Screen} screen
 * @param {NonNullable<Status["image_switch"]>} images
 * @returns {HTMLElement[]}
 */
function imageSwitch(screen, { current_image: current, target_image: target }) {
  /** @param {boolean} approve */
  const answer = (approve) => () => screen.act("display.switchSandboxImage", { approve });
  return [
    ...message(words.imageTitle, words.imageDetail(current, target)),
    element("div", { className: "row" }, button(words.switchImage, answer(true), { primary: true }), button(words.keepImage, answer(false))),
  ];
}

/**
 * @param {string} title
 * @param {(string | false)[]} sentences
 * @returns {HTMLElement[]}
 */
function message(title, ...sentences) {
  return [element("h2", {}, title), ...sentences.flatMap((text) => (text ? [element("p", {}, text)] : []))];
}
