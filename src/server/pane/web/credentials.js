// The secrets of this tab. They are kept in session storage, which outlives a reload but not the tab.

/** @typedef {{id: string, hash: string}} Viewer */

const TOKEN = `botscreen token ${location.pathname}`;

/**
 * Reads the link's fragment, and takes the token out of the address bar.
 * @returns {{token: string | null}}
 */
export function readLink() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const token = fragment.get("token");
  if (token !== null) {
    saveToken(token);
    fragment.delete("token");
    history.replaceState(null, "", `#${fragment}`);
  }
  return { token: sessionStorage.getItem(TOKEN) };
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
  const stored = (/** @type {Storage} */ storage) => JSON.parse(storage.getItem(viewerKey(profileKey)) ?? "null");
  const kept = stored(localStorage);
  return holder && kept?.hash === holder ? kept : (stored(sessionStorage) ?? kept);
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
