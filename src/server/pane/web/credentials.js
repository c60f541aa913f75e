// The secrets of this tab. They are kept in session storage, which outlives a reload but not the tab. Only a device that
// the owner has had remembered keeps a credential beyond that.

/** @typedef {{id: string, hash: string}} Viewer */

const TOKEN = `botscreen token ${location.pathname}`;
const DEVICE = `botscreen device ${location.pathname}`;

/**
 * Reads the link's fragment, and takes the token out of the address bar.
 * @returns {{token: string | null}}
 */
export function readLink() {
  const token = takeFromAddress("token");
  if (token !== null) saveToken(token);
  return { token: sessionStorage.getItem(TOKEN) ?? localStorage.getItem(DEVICE) };
}

/**
 * @param {"token" | "pair"} name
 * @returns {string | null}
 */
export function takeFromAddress(name) {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const secret = fragment.get(name);
  fragment.delete(name);
  if (secret !== null) history.replaceState(null, "", `#${fragment}`);
  return secret;
}

/** @param {string} credential From the next load on, this browser uses it, and so does every new tab. */
export function saveDevice(credential) {
  localStorage.setItem(DEVICE, credential);
  sessionStorage.removeItem(TOKEN);
}

/** @returns {string | null} The id under which this browser is remembered. */
export function deviceId() {
  return localStorage.getItem(DEVICE)?.split(".")[1] ?? null;
}

/** @param {string} token */
export function saveToken(token) {
  sessionStorage.setItem(TOKEN, token);
}

/**
 * @param {string} profileKey
 * @param {string | null} [holder] the hash of a viewer that is preferred to this tab's own
 * @returns {Viewer | null}
 */
export function loadViewer(profileKey, holder) {
  const kept = loadKeptViewer(profileKey);
  const own = JSON.parse(sessionStorage.getItem(viewerKey(profileKey)) ?? "null");
  return holder && kept?.hash === holder ? kept : (own ?? kept);
}

/**
 * @param {string} profileKey
 * @returns {Viewer | null} The viewer as which this browser last took over, through this link or as a remembered device.
 */
export function loadKeptViewer(profileKey) {
  return JSON.parse(localStorage.getItem(viewerKey(profileKey)) ?? "null");
}

/**
 * @param {string} profileKey
 * @param {Viewer} viewer
 */
export function saveViewer(profileKey, viewer) {
  sessionStorage.setItem(viewerKey(profileKey), JSON.stringify(viewer));
}

/**
 * Lets the viewer outlive the tab. A chat app's own browser closes it when the person goes to fetch a code.
 * @param {string} profileKey
 */
export function keepViewer(profileKey) {
  localStorage.setItem(viewerKey(profileKey), JSON.stringify(loadViewer(profileKey)));
}

/**
 * Each link has viewers of its own. The key has the link's tag, which opens nothing by itself.
 * @param {string} profileKey
 * @returns {string}
 */
function viewerKey(profileKey) {
  const token = sessionStorage.getItem(TOKEN) ?? "";
  return `botscreen viewer ${profileKey} ${token.startsWith("link1.") ? token.split(".")[4] : ""}`;
}

/**
 * Opens a socket to our server. The credential travels as a subprotocol, which proxies do not log.
 * @param {string} path relative to the page
 * @param {"token" | "ticket"} kind
 * @param {string} credential in base64url
 * @returns {WebSocket}
 */
export function openSocket(path, kind, credential) {
  const url = new URL(path, location.href).href.replace(/^http/, "ws");
  return new WebSocket(url, ["botscreen", `botscreen.${kind}.${credential}`]);
}

/**
 * @param {string} text
 * @returns {string}
 */
export function base64url(text) {
  const base64 = btoa(String.fromCharCode(...new TextEncoder().encode(text)));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
