// A service worker that only leads from a tap on a notification to the bot's page. It handles no requests.

self.addEventListener("notificationclick", (/** @type {any} */ event) => {
  event.notification.close();
  event.waitUntil(openPane(event.notification.data));
});

/**
 * An open pane is preferred, since a new tab may have no token.
 * @param {string} url
 */
async function openPane(url) {
  const { clients } = /** @type {any} */ (self);
  /** @type {{url: string, focus(): Promise<unknown>}[]} */
  const windows = await clients.matchAll({ type: "window", includeUncontrolled: true });
  const pane = windows.find((open) => open.url.split("#")[0] === url.split("#")[0]);
  await (pane ? pane.focus() : clients.openWindow(url));
}
