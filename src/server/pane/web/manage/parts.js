// What the sections of a bot's settings page have in common.

import { sentence } from "../condition.js";
import { button, element, show } from "../dom.js";
import { describe } from "../rpc.js";
import { words } from "../words/index.js";

export class Section {
  #status = element("p", { role: "status", hidden: true });

  /**
   * @param {string} id
   * @param {string} title
   * @param {string} detail
   */
  constructor(id, title, detail) {
    this.body = element("div", { className: "body" });
    const heading = [element("h2", {}, title), element("p", { className: "quiet" }, detail)];
    this.root = element("section", { id, ariaLabel: title }, ...heading, this.body, this.#status);
  }

  /**
   * Does one thing at a time, and shows its failure, or the text that it gives.
   * @param {() => Promise<unknown>} work
   */
  async run(work) {
    if (this.root.ariaBusy) return;
    this.root.ariaBusy = "true";
    const hadFocus = this.root.contains(document.activeElement);
    show(this.#status, "");
    const [text, className] = await work().then(
      (result) => [typeof result === "string" ? result : "", ""],
      (error) => [sentence(describe(error)), "bad"],
    );
    this.#status.className = className;
    show(this.#status, text);
    this.root.ariaBusy = null;
    // A button that has gone with its row would leave the keyboard at the top of the page.
    if (hadFocus && document.activeElement === document.body) {
      /** @type {HTMLElement | null} */ (this.root.querySelector("button, input"))?.focus();
    }
  }

  /**
   * @param {string} label of the button that sends it
   * @param {HTMLElement[]} fields
   * @param {() => Promise<unknown>} work
   * @returns {HTMLFormElement}
   */
  form(label, fields, work) {
    const form = element(
      "form",
      { className: "fields" },
      ...fields,
      element("button", { className: "primary" }, label),
    );
    form.onsubmit = (event) => {
      event.preventDefault();
      this.run(work);
    };
    return form;
  }

  /**
   * @param {string} name
   * @param {string} detail
   * @param {string} action
   * @param {() => Promise<unknown>} work
   * @returns {HTMLElement} A line of a list, with its one button.
   */
  item(name, detail, action, work) {
    const press = Object.assign(
      button(action, () => this.run(work)),
      { ariaLabel: `${action}: ${name}` },
    );
    const about = element("div", {}, element("strong", {}, name), element("p", { className: "quiet" }, detail));
    return element("li", {}, about, press);
  }
}

/**
 * @param {string} name
 * @param {HTMLElement} control
 * @returns {HTMLElement}
 */
export function labelled(name, control) {
  return element("label", {}, element("span", {}, name), control);
}

/**
 * @param {[string, string][]} options each with its value, then its words
 * @returns {HTMLSelectElement}
 */
export function choice(options) {
  return element("select", {}, ...options.map(([value, text]) => element("option", { value }, text)));
}

/**
 * @param {string} name
 * @param {string} text
 * @returns {HTMLElement} The text, with a button that copies it.
 */
export function copyable(name, text) {
  const content = element("pre", {}, text);
  const copy = button(words.copy, async () => {
    // A page that has not come over HTTPS has no clipboard of its own, and can only copy what is selected.
    getSelection()?.selectAllChildren(content);
    const isCopied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    if (isCopied || document.execCommand("copy")) copy.textContent = words.manage.copied;
  });
  copy.ariaLabel = `${words.copy}: ${name}`;
  return element("div", { className: "copyable" }, element("header", {}, element("h3", {}, name), copy), content);
}

/** @returns {string} Where this browser has found the pane. */
export function base() {
  return new URL(".", location.href).href;
}
