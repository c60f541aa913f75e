// Switches that this browser remembers for each bot. All are off at first.

/** @import { Bot } from "./bot.js" */
/** @typedef {"chat" | "screen closed" | "open on use" | "fitted" | "unfitted" | "no agent hint"} Preference */

/**
 * @param {Bot} bot
 * @param {Preference} name
 * @returns {boolean}
 */
export function prefers(bot, name) {
  return localStorage.getItem(`botscreen ${name} ${bot.key}`) === "true";
}

/**
 * @param {Bot} bot
 * @param {Preference} name
 * @param {boolean} isOn
 */
export function prefer(bot, name, isOn) {
  localStorage.setItem(`botscreen ${name} ${bot.key}`, String(isOn));
}
