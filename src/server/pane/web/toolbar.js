// The parts of the top bar: whose screen it is, who is in control, and the buttons that change that.

import { confirmed, prompted } from "./dialog.js";
import { button, element, iconButton } from "./dom.js";
import { icon } from "./icons.js";
import { words } from "./words/index.js";

/** @import { Bot } from "./bot.js" */
/** @import { Keyboard } from "./types.js" */
/** @import { Stream } from "./screen/stream.js" */

/** @returns {HTMLElement[]} */
export function brand() {
  return [element("img", { src: "pane/icon.svg", alt: "", width: 24, height: 24 }), element("h1", {}, "botscreen")];
}

/** @returns {HTMLElement} */
export function backToBots() {
  return element(
    "a",
    { href: "#", className: "button icon", title: words.allBots, ariaLabel: words.allBots },
    icon("back"),
  );
}

/**
 * @param {Bot} bot
 * @param {"timeline" | "settings"} view
 * @returns {HTMLElement}
 */
export function toView(bot, view) {
  const title = view === "timeline" ? words.timeline.title : words.manage.settings;
  const properties = { href: `${bot.href}&view=${view}`, id: `show-${view}`, title, ariaLabel: title };
  return element("a", { ...properties, className: "button icon settings" }, icon(view));
}

/**
 * @param {Bot} bot
 * @param {"timeline" | "settings"} view the one on show
 * @returns {HTMLElement[]} The way back to the bot's screen, and its other pages.
 */
export function ownerBar(bot, view) {
  const back = { href: bot.href, className: "button icon", title: words.backToScreen, ariaLabel: words.backToScreen };
  const tab = (/** @type {typeof view} */ own) => {
    const link = toView(bot, own);
    link.append(element("span", { className: "wide-only" }, link.title));
    return Object.assign(link, { className: "button", ariaCurrent: own === view ? "page" : null });
  };
  const tabs = element("nav", { className: "toggles", ariaLabel: words.pages }, tab("timeline"), tab("settings"));
  return [element("a", back, icon("back")), element("h1", {}, bot.name), tabs];
}

/** @returns {HTMLElement} */
export function toDshSettings() {
  const { title } = words.dsh;
  return element(
    "a",
    { href: "#dsh=overview", className: "button icon settings", title, ariaLabel: title },
    icon("sliders"),
  );
}

/**
 * @param {Bot} bot
 * @returns {HTMLElement | false}
 */
export function place({ status }) {
  if (!status) return false;
  const backend = status.placement.replace("terminal:", "");
  const names = new Map(
    Object.entries({ gateway: words.thisHost, docker: "Docker", ssh: "SSH", singularity: "Apptainer" }),
  );
  const walls = new Map(Object.entries({ bubblewrap: "bubblewrap", landlock: "Landlock", none: words.unconfined }));
  const wall = walls.get(status.confinement ?? "");
  const detail = wall
    ? [element("span", { className: status.confinement === "none" ? "" : "wide-only" }, ` · ${wall}`)]
    : [];
  return element("span", { className: "place", title: words.whereItRuns }, names.get(backend) ?? backend, ...detail);
}

/**
 * @param {Bot} bot
 * @returns {HTMLElement | false}
 */
export function chip({ status, holder }) {
  if (!status || (!status.running && holder === "agent")) return false;
  const who = { agent: words.agentInControl, you: words.youInControl, other: words.otherInControl }[holder];
  const text = status.lease.reason ? words.withReason(who, status.lease.reason) : who;
  return element("span", { className: `chip ${holder}`, role: "status", title: text }, text);
}

/**
 * @param {Bot} bot
 * @param {Stream | null} stream null while the screen is closed
 * @returns {(HTMLElement | false)[]}
 */
export function leaseButtons(bot, stream) {
  const { holder, link } = bot;
  const disabled = bot.pending !== null;
  const canTakeOver = stream?.canTakeOver ?? false;
  const stop = async () => (await confirmed(words.stop, words.confirmStop)) && bot.act("display.stop");
  const force = async () =>
    (await confirmed(words.handBackForce, words.confirmForce)) && bot.act("display.lease.release", { force: true });
  const explain = async () => {
    const field = { ariaLabel: words.reason, placeholder: words.reasonExample, value: bot.plea };
    const reason = await prompted(words.takeOver, words.reasonDetail, field);
    if (reason !== null) stream?.takeOver(reason);
  };
  const leaveNote = async () => {
    const note = await prompted(words.handBack, words.noteDetail, { ariaLabel: words.note, placeholder: words.note });
    if (note !== null) handBack(bot, note);
  };
  const isRunning = bot.status?.running ?? false;
  const takeOver = [
    iconButton("note", words.takeOverWithReason, explain, { disabled }),
    button(words.takeOver, () => stream?.takeOver(""), { primary: true, disabled }),
  ];
  // While the picture connects they keep their room. Otherwise they would appear under a click on another button.
  const isConnecting = !canTakeOver && isRunning && stream !== null && holder !== "you" && link !== "watch";
  if (isConnecting)
    for (const control of takeOver)
      Object.assign(control, { className: `${control.className} reserved`, disabled: true });
  return [
    !link && isRunning && holder === "agent" && iconButton("power", words.stop, stop, { disabled }),
    !link && holder === "other" && button(words.handBackForce, force, { disabled }),
    ...(canTakeOver || isConnecting ? takeOver : []),
    holder === "you" && !!bot.status?.needs_you && iconButton("note", words.handBackWithNote, leaveNote, { disabled }),
    holder === "you" && button(words.handBack, () => handBack(bot, ""), { primary: true, disabled }),
  ];
}

/**
 * @param {Bot} bot
 * @param {string} note
 */
async function handBack(bot, note) {
  const isUnsent = (/** @type {Keyboard | null} */ keyboard) =>
    keyboard?.owner === "browser" && keyboard.has_unsent_secret;
  // The form may have been sent since the pane last asked.
  if (isUnsent(bot.keyboard) && isUnsent(await bot.askKeyboard())) {
    const leave = element("input", { type: "checkbox" });
    if (!(await confirmed(words.handBack, words.confirmUnsent, element("label", {}, leave, words.leaveSecrets))))
      return;
    if (leave.checked && !(await bot.choose("leave_secrets"))) return;
  }
  bot.handBack(note);
}
