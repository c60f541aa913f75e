// The bar above the screen: whose it is, who is in control, the buttons, and any news.

import { button, byId, show, update } from "./dom.js";
import { words } from "./words.js";

/** @import { Screen } from "./screen.js" */

/**
 * @param {Screen} screen
 * @param {boolean} connected
 */
export function drawToolbar(screen, connected) {
  const { status, holder } = screen;
  byId("name").textContent = status?.profile ?? "botscreen";
  document.title = [status?.needs_you && words.needsYouTitle, status?.profile, "botscreen"].filter(Boolean).join(" · ");
  const help = status?.needs_you ? words.needsYou(status.needs_you.reason) : "";
  show(byId("help"), help);
  show(byId("notice"), screen.notice);

  const chip = byId("chip");
  const who = { agent: words.agentInControl, you: words.youInControl, other: words.otherInControl }[holder];
  const text = holder === "other" && status?.lease.reason ? `${who}: ${status.lease.reason}` : who;
  show(chip, connected && (status?.running || holder !== "agent") ? text : "");
  chip.title = text;
  chip.dataset.tone = holder;

  update(byId("actions"), connected ? buttons(screen) : []);
}

/**
 * @param {Screen} screen
 * @returns {HTMLElement[]}
 */
function buttons(screen) {
  const { holder } = screen;
  const disabled = screen.pending !== null;
  const stop = () => confirm(words.confirmStop) && screen.act("display.stop");
  const force = () => confirm(words.confirmForce) && screen.act("display.lease.release", { force: true });
  return [
    screen.status?.running && holder === "agent" && button(words.stop, stop, { disabled }),
    holder === "other" && button(words.handBackForce, force, { disabled }),
    holder === "you" && button(words.handBack, () => screen.handBack(), { primary: true, disabled }),
    holder !== "you" && screen.live && button(words.takeOver, () => screen.takeOver(), { primary: true, disabled }),
  ].filter((candidate) => candidate instanceof HTMLElement);
}
