// Where a document's fields and frames are, and which keyboard each field wants. `hold/view.rs` has the other side.

// biome-ignore lint/correctness/noUnusedVariables: the guest puts this file in front of the watcher
const pageView = (() => {
  const { isSecret, names } = secretFields;
  const USER_NAME = /user|login|e.?mail|identifier|account|phone/i;
  const CARD = /cc-number|card.?(num|no\b)|cc.?num|卡号/i;
  const PASSWORD = /pass(word|wd|wort|phrase)|pwd|密码/i;
  const MODES = ["text", "email", "tel", "url", "search", "numeric", "decimal"];
  const TYPED = ["text", "password", "email", "tel", "number", "url", "search", "textarea"];
  const MAX_FIELDS = 100;

  /** @param {Field} field */
  const isUserName = (field) => USER_NAME.test(`${field.type} ${field.autocomplete} ${names(field)}`);

  /** @param {HTMLElement} element */
  const kindOf = (element) => {
    if (!(element instanceof HTMLInputElement)) return "text";
    const token = element.getAttribute("autocomplete") ?? "";
    const hints = `${token} ${names(element)}`;
    if (token.includes("one-time-code")) return "code";
    if (element.type === "password" || PASSWORD.test(hints)) return "password";
    if (isSecret(element)) return CARD.test(hints) ? "card" : "code";
    return isUserName(element) ? "username" : "text";
  };

  /** @param {HTMLElement} element */
  const modeOf = (element) => {
    const { type = "", pattern = "" } = element instanceof HTMLInputElement ? element : {};
    const implied = /^(\[0-9\]|\\d)[*+{\d,}]*$/.test(pattern) ? "numeric" : type === "number" ? "decimal" : type;
    return [element.inputMode, implied].find((mode) => MODES.includes(mode)) ?? "text";
  };

  /**
   * @param {Element} element
   * @returns {DOMRect | null} Its box, unless that is out of view or under something else, such as a dialog.
   */
  const boxInView = (element) => {
    const box = element.getBoundingClientRect();
    const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
    const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
    if (left >= right || top >= bottom) return null;
    const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
    const hit = root.elementFromPoint((left + right) / 2, (top + bottom) / 2);
    // A label or a hint may float over its field.
    const isOwn = element.contains(hit) || (!!hit && hit.getBoundingClientRect().height <= 2 * box.height);
    return isOwn ? box : null;
  };

  /** @param {{x: number, y: number, width: number, height: number}} box */
  const area = ({ x, y, width, height }) => ({
    x: Math.round(x),
    y: Math.round(y),
    width: Math.round(width),
    height: Math.round(height),
  });

  /**
   * @param {Window} parent
   * @param {Window | null} frame
   */
  const indexIn = (parent, frame) => {
    // A window of another origin lets only its indices be read.
    for (let index = 0; index < parent.length; index++) if (parent[index] === frame) return index;
    return -1;
  };

  /** @param {HTMLIFrameElement} frame */
  const placeOf = (frame) => {
    const [box, style] = [boxInView(frame), getComputedStyle(frame)];
    if (!box) return [];
    const x = box.x + frame.clientLeft + Number.parseFloat(style.paddingLeft);
    const y = box.y + frame.clientTop + Number.parseFloat(style.paddingTop);
    return [
      [indexIn(window, frame.contentWindow), area({ x, y, width: frame.clientWidth, height: frame.clientHeight })],
    ];
  };

  /** @param {HTMLElement} element */
  const takesText = (element) =>
    element.matches(":read-write") &&
    (element.isContentEditable || TYPED.includes(/** @type {Field} */ (element).type));

  /**
   * @param {(Document | ShadowRoot)[]} roots
   * @param {Element | null} active
   */
  const describe = (roots, active) => {
    /** @type {(selector: string) => any[]} */
    const find = (selector) => (document.hidden ? [] : roots.flatMap((root) => [...root.querySelectorAll(selector)]));
    const path = [];
    for (let frame = /** @type {Window} */ (window); frame !== frame.parent; frame = frame.parent) {
      path.unshift(indexIn(frame.parent, frame));
    }
    const fields = [];
    for (const element of find("input, textarea, [contenteditable]").filter(takesText)) {
      const hasFocus = element === active && document.hasFocus();
      const box = boxInView(element) ?? (hasFocus ? element.getBoundingClientRect() : null);
      if (!box || fields.length >= MAX_FIELDS) continue;
      const keyboard = { kind: kindOf(element), mode: modeOf(element) };
      fields.push({ ...area(box), ...keyboard, has_focus: hasFocus });
      const label = element.labels?.[0] && boxInView(element.labels[0]);
      if (label) fields.push({ ...area(label), ...keyboard, has_focus: false });
    }
    const frames = find("iframe, frame").flatMap(placeOf);
    return { path, width: innerWidth, height: innerHeight, pixelRatio: devicePixelRatio, frames, fields };
  };

  return { describe, isUserName };
})();
