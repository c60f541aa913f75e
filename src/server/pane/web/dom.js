// Building and updating elements. Strings only ever become text nodes.

import { icon } from "./icons.js";

/** @import { IconName } from "./icons.js" */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @param {string} label
 * @param {() => unknown} action
 * @param {{primary?: boolean, disabled?: boolean}} look
 * @returns {HTMLButtonElement}
 */
export function button(label, action, { primary = false, disabled = false } = {}) {
  /**
   * The second half of a double click may land on the button that has taken this one's place, and
   * turn a hand-back into a takeover.
   * @param {MouseEvent} click
   */
  const onclick = (click) => click.detail > 1 || action();
  return element("button", { type: "button", className: primary ? "primary" : "", disabled, onclick }, label);
}

/**
 * A button that shows an icon, and has its label for readers and as a tooltip.
 * @param {IconName} name
 * @param {string} label
 * @param {() => unknown} action
 * @param {Partial<HTMLButtonElement>} properties
 * @returns {HTMLButtonElement}
 */
export function iconButton(name, label, action, properties = {}) {
  return element(
    "button",
    { type: "button", className: "icon", title: label, ariaLabel: label, onclick: () => action(), ...properties },
    icon(name),
  );
}

/**
 * @param {string} title
 * @param {(string | false)[]} sentences
 * @returns {HTMLElement[]}
 */
export function message(title, ...sentences) {
  return [element("h2", {}, title), ...sentences.flatMap((text) => (text ? [element("p", {}, text)] : []))];
}

/**
 * A one-line form that asks for a secret.
 * @param {string} label
 * @param {string} action
 * @param {(secret: string) => void} onsecret
 * @returns {HTMLFormElement}
 */
export function secretForm(label, action, onsecret) {
  const input = element("input", {
    type: "password",
    placeholder: label,
    ariaLabel: label,
    required: true,
    autocomplete: "off",
  });
  const form = element("form", {}, input, element("button", { className: "primary" }, action));
  form.onsubmit = (event) => {
    event.preventDefault();
    onsecret(input.value);
    form.reset();
  };
  return form;
}

/**
 * Gives `parent` these children, but keeps each old one that looks the same as its successor, and
 * with it the focus, a half-made click or a half-typed password. So two elements that look the same
 * must have handlers that do the same.
 * @param {HTMLElement} parent
 * @param {(HTMLElement | false)[]} candidates
 */
export function update(parent, candidates) {
  const children = candidates.filter((candidate) => candidate !== false);
  const spare = new Set(parent.children);
  const wanted = children.map((child) => {
    const kept = spare.has(child) ? child : ([...spare].find((old) => old.isEqualNode(child)) ?? child);
    spare.delete(kept);
    return kept;
  });
  for (const old of spare) old.remove();
  wanted.forEach((child, place) => {
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
  });
}

/**
 * Gives an element its text, and hides it if there is none.
 * @param {HTMLElement} target
 * @param {string} text
 */
export function show(target, text) {
  target.hidden = text === "";
  // A screen reader speaks every assignment, changed or not.
  if (target.textContent !== text) target.textContent = text;
}
