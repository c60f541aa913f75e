// A notification of this browser's for each request for help that comes while the pane is open.

import { words } from "./words/index.js";

/** @import { Bot } from "./bot.js" */

/** @type {WeakMap<Bot, {request: string, shown?: Promise<Notification | undefined>}>} */
const latest = new WeakMap();

/** @param {Bot[]} bots */
export function notify(bots) {
  for (const bot of bots.filter(({ status }) => status)) {
    const [before, request] = [latest.get(bot), bot.plea && `${bot.status?.needs_you?.since} ${bot.plea}`];
    if (request === before?.request) continue;
    if (!request) before?.shown?.then((notification) => notification?.close());
    // One that was open when the page loaded is in plain view.
    const isDue = before && request && globalThis.Notification?.permission === "granted";
    latest.set(bot, { request, shown: isDue ? raise(bot).catch(() => undefined) : undefined });
  }
}

/**
 * @param {Bot} bot
 * @returns {Promise<Notification | undefined>}
 */
async function raise({ name, plea, key, href }) {
  const title = words.nameNeedsYou(name);
  const options = { body: plea, tag: key, icon: "pane/icon-192.png", data: new URL(href, location.href).href };
  const onclick = () => {
    window.focus();
    location.hash = href;
  };
  try {
    return Object.assign(new Notification(title, options), { onclick });
  } catch {
    // A phone takes notifications only from a service worker.
    const registration = await navigator.serviceWorker.register("pane/notification-worker.js");
    const worker = registration.installing ?? registration.waiting;
    while (worker && !registration.active && worker.state !== "redundant") {
      await new Promise((resume) => worker.addEventListener("statechange", resume, { once: true }));
    }
    await registration.showNotification(title, options);
    return (await registration.getNotifications({ tag: key }))[0];
  }
}
