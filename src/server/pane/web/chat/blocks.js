// The messages of a chat, each drawn once and again only when it changes.

import { sentence } from "../condition.js";
import { element, iconButton } from "../dom.js";
import { icon } from "../icons.js";
import { words } from "../words/index.js";
import { Markdown } from "./markdown.js";

/** @import { Bot } from "../bot.js" */
/** @import { Block } from "../types.js" */
/** @typedef {{block: Block, root: HTMLElement, markdown?: Markdown}} Drawn */

export class Blocks {
  root = element("div", { className: "blocks" });

  /** @type {Drawn[]} */
  #drawn = [];
  #bot;
  #resend;
  #ongrow;

  /**
   * @param {Bot} bot
   * @param {(text: string) => void} resend
   * @param {() => void} ongrow hears when a message has changed its size by itself
   */
  constructor(bot, resend, ongrow) {
    this.#bot = bot;
    this.#resend = resend;
    this.#ongrow = ongrow;
  }

  /** @param {Block[]} blocks */
  draw(blocks) {
    for (const { root } of this.#drawn.splice(blocks.length)) root.remove();
    blocks.forEach((block, index) => {
      const old = this.#drawn[index];
      if (old?.block === block) return;
      if (old?.markdown && block.kind === "text") {
        old.block = block;
        old.markdown.set(block.text);
        return;
      }
      const drawn = this.#create(block);
      if (old?.root instanceof HTMLDetailsElement && drawn.root instanceof HTMLDetailsElement)
        drawn.root.open = old.root.open;
      if (old) old.root.replaceWith(drawn.root);
      else this.root.append(drawn.root);
      this.#drawn[index] = drawn;
    });
  }

  /**
   * @param {Block} block
   * @returns {Drawn}
   */
  #create(block) {
    if (block.kind === "user") return { block, root: ownMessage(block.text, this.#resend) };
    if (block.kind === "tool") return { block, root: toolCall(block) };
    if (block.kind === "notice") {
      const text = block.level === "interrupted" ? words.interrupted : sentence(block.text || words.turnFailed);
      return { block, root: element("p", { className: `notice ${block.level}` }, text) };
    }
    const markdown = new Markdown(this.#bot, this.#ongrow);
    markdown.set(block.text);
    const tools = element(
      "div",
      { className: "tools" },
      copyButton(() => ("text" in drawn.block ? drawn.block.text : "")),
    );
    /** @type {Drawn} */
    const drawn = { block, markdown, root: element("article", { className: "message theirs" }, markdown.root, tools) };
    return drawn;
  }
}

/**
 * @param {string} text
 * @param {((text: string) => void) | null} resend null while it is on its way
 * @returns {HTMLElement}
 */
export function ownMessage(text, resend) {
  const tools = resend ? [copyButton(() => text), iconButton("repeat", words.resend, () => resend(text))] : [];
  const parts = [element("p", { className: "raw" }, text), element("div", { className: "tools" }, ...tools)];
  return element("article", { className: `message ours${resend ? "" : " waiting"}` }, ...parts);
}

/**
 * @param {Extract<Block, {kind: "tool"}>} tool
 * @returns {HTMLElement}
 */
function toolCall({ name, context, status, arguments: input, result }) {
  const mark = element("span", { className: "mark", role: "img", ariaLabel: words.toolStatus[status] });
  if (status !== "running") mark.append(icon(status === "done" ? "check" : "close"));
  const summary = element(
    "summary",
    {},
    mark,
    element("code", { title: name }, name.replace(/^mcp__.+?__/, "")),
    element("span", { className: "quiet" }, context),
  );
  const details = [input, result].flatMap((text) => (text ? [element("pre", { tabIndex: 0 }, text)] : []));
  return element(
    "details",
    { className: `tool ${status}` },
    summary,
    ...(details.length > 0 ? details : [element("pre", {}, context || name)]),
  );
}

/**
 * @param {() => string} text
 * @returns {HTMLElement}
 */
function copyButton(text) {
  const copy = iconButton("copy", words.copy, () => {
    // The clipboard API is missing from a page on plain HTTP, and this way works in every page.
    const fill = (/** @type {ClipboardEvent} */ event) => {
      event.clipboardData?.setData("text/plain", text());
      event.preventDefault();
    };
    // Safari raises the event only if something is selected.
    getSelection()?.selectAllChildren(copy.closest("article") ?? copy);
    document.addEventListener("copy", fill);
    const isCopied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    getSelection()?.removeAllRanges();
    copy.replaceChildren(icon(isCopied ? "check" : "close"));
    window.setTimeout(() => copy.replaceChildren(icon("copy")), 1500);
  });
  return copy;
}
