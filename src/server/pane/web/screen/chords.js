// What a key means on the screen, by its names in X, where that is not simply the key itself.

const IS_APPLE = /Mac|iPhone|iPad/.test(navigator.userAgent);

/** @type {Record<string, string>} */
const NAMED = {
  Enter: "Return",
  Tab: "Tab",
  Escape: "Escape",
  Delete: "Delete",
  ArrowLeft: "Left",
  ArrowRight: "Right",
  ArrowUp: "Up",
  ArrowDown: "Down",
  Home: "Home",
  End: "End",
  PageUp: "Page_Up",
  PageDown: "Page_Down",
};

/** @type {Record<string, string[]>} Any other character goes with Ctrl. */
const WITH_COMMAND = {
  // This copies in a terminal too, where Ctrl+C would end the program.
  c: ["ctrl+Insert"],
  ArrowLeft: ["Home"],
  ArrowRight: ["End"],
  ArrowUp: ["ctrl+Home"],
  ArrowDown: ["ctrl+End"],
  Backspace: ["shift+Home", "BackSpace"],
  Enter: ["ctrl+Return"],
  "[": ["alt+Left"],
  "]": ["alt+Right"],
};

/** @type {Record<string, string[]>} With any other key, Option gives a character. */
const WITH_OPTION = {
  ArrowLeft: ["ctrl+Left"],
  ArrowRight: ["ctrl+Right"],
  Backspace: ["ctrl+BackSpace"],
  Delete: ["ctrl+Delete"],
};

/**
 * @param {KeyboardEvent} event
 * @returns {boolean} Whether the key belongs to a dead key or an IME, whose text comes later.
 */
export function isComposing(event) {
  // Safari names the key that ends a composition only by this code. An autofill's events name no key at all.
  return event.isComposing || event.keyCode === 229 || !event.key || event.key === "Dead";
}

/**
 * @param {KeyboardEvent} event
 * @returns {boolean} Whether it is a modifier that only {@link macChords} gives a meaning.
 */
export function isMacModifier({ key }) {
  return key === "Meta" || (IS_APPLE && key === "Alt");
}

/**
 * @param {KeyboardEvent} event
 * @returns {string} The character of a shortcut. Programs on the screen know a US layout alone, and so not that Ctrl+ф is Ctrl+A.
 */
export function shortcutKey({ key, code }) {
  if (/^[!-~]$/.test(key)) return key.toLowerCase();
  return /^Key([A-Z])$/.exec(code)?.[1].toLowerCase() ?? "";
}

/**
 * @param {KeyboardEvent} event
 * @returns {string[] | undefined} What does on the screen what this shortcut does on a Mac.
 */
export function macChords(event) {
  const character = shortcutKey(event);
  const withCommand = WITH_COMMAND[character || event.key] ?? (character ? [`ctrl+${character}`] : []);
  const withOption = IS_APPLE && event.altKey ? WITH_OPTION[event.key] : undefined;
  return (event.metaKey ? withCommand : withOption)?.map((chord) => withShift(chord, event));
}

/**
 * @param {KeyboardEvent} event
 * @returns {string[] | undefined} Its chords, unless it is text or a paste.
 */
export function chordsOf(event) {
  const [character, named] = [shortcutKey(event), NAMED[event.key]];
  const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey);
  if (isShortcut && character === "v") return undefined;
  const key = named ?? (isShortcut ? character : "");
  return macChords(event) ?? (key ? [withShift(event.ctrlKey ? `ctrl+${key}` : key, event)] : undefined);
}

/**
 * @param {string} chord
 * @param {KeyboardEvent} event
 * @returns {string}
 */
function withShift(chord, { shiftKey }) {
  return shiftKey && !chord.startsWith("shift+") ? `shift+${chord}` : chord;
}
