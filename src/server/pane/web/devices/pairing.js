// A new device's side of pairing.

import { saveDevice } from "../credentials.js";

const SYSTEMS = ["iPhone", "iPad", "Android", "Windows", "CrOS", "Mac", "Linux"];

/** Each one's user agent also names those after it. */
const BROWSERS = { Edge: /Edg/, Firefox: /Firefox|FxiOS/, Chrome: /Chrome|CriOS/, Safari: /Safari/ };

/** @returns {string} What the owner will know this device by, such as "Safari, iPhone". */
export function deviceName() {
  const browser = Object.entries(BROWSERS).find(([, sign]) => sign.test(navigator.userAgent))?.[0];
  return [browser, SYSTEMS.find((name) => navigator.userAgent.includes(name))].filter(Boolean).join(", ");
}

/**
 * @param {string} text
 * @returns {boolean}
 */
export function looksLikeCode(text) {
  return /^([\da-z]{4}[\s–—-]*){4}$/i.test(text.trim());
}

/**
 * @param {string} code
 * @returns {Promise<boolean>} whether this device is remembered now
 */
export async function pair(code) {
  const body = JSON.stringify({ code, name: deviceName() });
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body };
  const response = await fetch("pane/pair", request).catch(() => null);
  if (response?.ok) saveDevice((await response.json()).token);
  return response?.ok ?? false;
}
