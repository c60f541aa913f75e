// A timeline's entries in words.

import { language, words } from "../words/index.js";

/** @import { Moment } from "../types.js" */

/**
 * @param {Moment} moment
 * @returns {[string, string]} What has happened, and any detail.
 */
export function describeMoment({ kind, detail = "", url, length = 0, viewer_hash, seconds }) {
  const text = words.timeline;
  if (kind === "type") return [text.typed(length), ""];
  if (kind === "answer") return [text.outcomes[/** @type {"done"} */ (detail)] ?? detail, ""];
  if (kind === "takeover" || kind === "hand_back") {
    const span = kind === "takeover" && seconds !== undefined ? text.lasting(lengthOfTime(seconds)) : "";
    return [text.kinds[kind], [viewer_hash && text.viewer(viewer_hash), span].filter(Boolean).join(" · ")];
  }
  return [text.kinds[kind] ?? kind, [detail, url].filter(Boolean).join(" · ")];
}

const CLOCK = new Intl.DateTimeFormat(language, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(language, { dateStyle: "full" });
const DAY_AND_CLOCK = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });

/** @type {(at: number) => string} */
export const clockOf = (at) => CLOCK.format(at * 1000);
/** @type {(at: number) => string} */
export const dayOf = (at) => DAY.format(at * 1000);
/** @type {(at: number) => string} */
export const timeOf = (at) => DAY_AND_CLOCK.format(at * 1000);

/**
 * @param {number} seconds
 * @returns {string}
 */
export function lengthOfTime(seconds) {
  /** @type {[string, number][]} */
  const units = [
    ["day", 86400],
    ["hour", 3600],
    ["minute", 60],
  ];
  const [unit, size] = units.find(([, size]) => seconds >= size) ?? ["second", 1];
  const style = { style: /** @type {const} */ ("unit"), unit, unitDisplay: /** @type {const} */ ("long") };
  return (seconds / size).toLocaleString(language, { ...style, maximumFractionDigits: size > 1 ? 1 : 0 });
}
