// The panel with a bot's files. It lies over the page, and opens by its button or when files are dropped there.

import { sentence } from "../condition.js";
import { confirmed } from "../dialog.js";
import { button, element, iconButton, update } from "../dom.js";
import { language, words } from "../words/index.js";
import { pickFiles } from "./folder.js";

/** @import { Bot } from "../bot.js" */
/** @import { FileInfo } from "../types.js" */
/** @import { Upload } from "./folder.js" */

const POLL_MS = 1500;
const MAX_SHOWN = 200;

export class FilesPanel {
  #header = element("header", {});
  #list = element("ul", {});
  #note = element("div", { className: "quiet" });
  root = element(
    "section",
    { id: "files", ariaLabel: words.files, hidden: true },
    this.#header,
    this.#list,
    this.#note,
  );

  #bot;
  #onchange;
  #timer = 0;
  /** @type {WeakMap<Upload, {row: HTMLElement, bar: HTMLProgressElement}>} */
  #uploadRows = new WeakMap();

  /**
   * @param {Bot} bot
   * @param {HTMLElement} page where files can be dropped
   * @param {() => void} onchange
   */
  constructor(bot, page, onchange) {
    this.#bot = bot;
    this.#onchange = onchange;
    this.root.onkeydown = ({ key }) => key === "Escape" && this.#toggle();
    // Otherwise the browser would leave the pane, and show the file.
    page.ondragover = (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      event.dataTransfer.dropEffect = bot.folder.takesUploads ? "copy" : "none";
    };
    page.ondrop = (event) => {
      const files = [...(event.dataTransfer?.files ?? [])];
      if (files.length === 0) return;
      event.preventDefault();
      if (this.root.hidden) this.#toggle();
      bot.folder.upload(files);
    };
  }

  /** @returns {HTMLElement} */
  get opener() {
    return iconButton("folder", words.files, () => this.#toggle(), {
      id: "show-files",
      ariaPressed: String(!this.root.hidden),
    });
  }

  draw() {
    if (this.root.hidden) return;
    const { folder, link } = this.#bot;
    const files = folder.files ?? [];
    update(this.#header, [
      element("h2", {}, words.files),
      folder.takesUploads && button(words.upload, async () => folder.upload(await pickFiles(true))),
      iconButton("close", words.dismiss, () => this.#toggle()),
    ]);
    update(this.#list, [
      ...[...folder.uploads].map((upload) => this.#uploadRow(upload)),
      ...files.slice(0, MAX_SHOWN).map((file) => this.#fileRow(file)),
    ]);
    const hint = link ? words.filesOfLink : words.filesOfOwner;
    const notes = [
      folder.files?.length === 0 && folder.uploads.size === 0 && words.noFiles,
      files.length > MAX_SHOWN && words.olderFiles(files.length - MAX_SHOWN),
      folder.trouble ? sentence(folder.trouble) : hint,
    ];
    update(
      this.#note,
      notes.map((text) => text !== false && element("p", {}, text)),
    );
  }

  close() {
    this.root.hidden = true;
    clearTimeout(this.#timer);
  }

  #toggle() {
    if (this.root.hidden) {
      this.root.hidden = false;
      this.#poll();
    } else {
      this.close();
    }
    this.#onchange();
    (this.root.hidden ? document.getElementById("show-files") : this.root.querySelector("button"))?.focus();
  }

  async #poll() {
    await this.#bot.folder.refresh();
    clearTimeout(this.#timer);
    if (!this.root.hidden) this.#timer = window.setTimeout(() => this.#poll(), POLL_MS);
  }

  /**
   * @param {FileInfo} file
   * @returns {HTMLElement}
   */
  #fileRow({ name, size, is_downloading: isDownloading }) {
    const { folder, link } = this.#bot;
    const remove = async () => (await confirmed(words.remove, words.confirmRemove(name))) && folder.remove(name);
    if (isDownloading)
      return row(
        /^(Unconfirmed \d|\.org\.chromium\.)/.test(name) ? words.downloading : name.replace(/\.crdownload$/, ""),
        size,
        element("progress", { ariaLabel: words.downloading }),
      );
    const actions = [iconButton("download", words.download(name), () => folder.download(name))];
    if (!link) actions.push(iconButton("trash", words.removeFile(name), remove));
    return row(name, size, ...actions);
  }

  /**
   * It is made once, so that a click on its button survives the bar's moving.
   * @param {Upload} upload
   * @returns {HTMLElement}
   */
  #uploadRow(upload) {
    let shown = this.#uploadRows.get(upload);
    if (!shown) {
      const bar = element("progress", { max: upload.size || 1, ariaLabel: words.uploading });
      const cancel = iconButton("close", words.cancel, () => this.#bot.folder.cancel(upload));
      shown = { bar, row: row(upload.name, upload.size, bar, cancel) };
      this.#uploadRows.set(upload, shown);
    }
    shown.bar.value = upload.sent;
    return shown.row;
  }
}

/**
 * @param {string} name
 * @param {number} size
 * @param {HTMLElement[]} controls
 * @returns {HTMLElement}
 */
function row(name, size, ...controls) {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), 3);
  const amount = (size / 1000 ** power).toLocaleString(language, { maximumSignificantDigits: 3 });
  const shownSize = element("span", { className: "quiet" }, `${amount} ${["B", "kB", "MB", "GB"][power]}`);
  return element("li", {}, element("bdi", {}, name), shownSize, ...controls);
}
