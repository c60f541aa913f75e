// A bot's text as elements. The server parses it into steps that can hold no markup.

import { button, element } from "../dom.js";
import { icon } from "../icons.js";

/** @import { Bot } from "../bot.js" */
/** @import { MarkdownStep } from "../types.js" */

/** While text streams in, it is parsed again at most this often. */
const PAUSE_MS = 120;

export class Markdown {
  root = element("div", { className: "markdown" });

  #bot;
  #onchange;
  #text = "";
  /** The text that the elements stand for. */
  #parsed = "";
  /** What has come since, as it is. */
  #tail = document.createTextNode("");
  #isParsing = false;

  /**
   * @param {Bot} bot
   * @param {() => void} onchange
   */
  constructor(bot, onchange) {
    this.#bot = bot;
    this.#onchange = onchange;
    this.root.append(element("p", { className: "raw" }, this.#tail));
  }

  /** @param {string} text */
  set(text) {
    this.#text = text;
    this.#showTail();
    if (!this.#isParsing) this.#parse();
  }

  #showTail() {
    this.#tail.data = this.#text.startsWith(this.#parsed) ? this.#text.slice(this.#parsed.length) : "";
  }

  async #parse() {
    this.#isParsing = true;
    while (this.#parsed !== this.#text) {
      const text = this.#text;
      const rendered = await this.#bot.call("botscreen.markdown", { text }).catch(() => null);
      if (!rendered) break;
      this.root.replaceChildren(build(rendered.steps, this.#bot));
      this.#parsed = text;
      (this.root.lastElementChild?.matches("p, pre") ? this.root.lastElementChild : this.root).append(this.#tail);
      this.#showTail();
      this.#onchange();
      await new Promise((resume) => window.setTimeout(resume, PAUSE_MS));
    }
    this.#isParsing = false;
  }
}

/**
 * @param {MarkdownStep[]} steps
 * @param {Bot} bot
 * @returns {DocumentFragment}
 */
function build(steps, bot) {
  const fragment = document.createDocumentFragment();
  /** @type {ParentNode} */
  let parent = fragment;
  for (const step of steps) {
    if (step === "close") parent = parent.parentNode ?? fragment;
    else if ("text" in step) parent.append(step.text);
    else if ("file" in step) parent = parent.appendChild(fileButton(step.file, bot));
    else if ("link" in step)
      parent = parent.appendChild(
        element("a", { href: step.link, title: step.link, target: "_blank", rel: "noopener noreferrer" }),
      );
    else
      parent = parent.appendChild(
        "count" in step ? element("ol", { start: step.count }) : document.createElement(step.open),
      );
  }
  return fragment;
}

/**
 * @param {string} name
 * @param {Bot} bot
 * @returns {HTMLElement}
 */
function fileButton(name, bot) {
  const download = button(name, () => bot.folder.download(name));
  download.prepend(icon("download"));
  return download;
}
