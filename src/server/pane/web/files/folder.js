// A bot's folder of files, and the files on their way to it and from it. It draws nothing.

import { loadKeptViewer } from "../credentials.js";
import { element } from "../dom.js";
import { describe } from "../rpc.js";
import { words } from "../words/index.js";

/** @import { Bot } from "../bot.js" */
/** @import { FileInfo } from "../types.js" */
/** @typedef {{name: string, size: number, sent: number, request: XMLHttpRequest, isCancelled: boolean}} Upload */

export class Folder {
  /** @type {FileInfo[] | null} */
  files = null;
  /** Why they cannot be listed. */
  trouble = "";
  /** @type {Set<Upload>} */
  uploads = new Set();

  #bot;
  #onchange;

  /**
   * @param {Bot} bot
   * @param {() => void} onchange
   */
  constructor(bot, onchange) {
    this.#bot = bot;
    this.#onchange = onchange;
  }

  /** @returns {boolean} */
  get takesUploads() {
    return !this.#bot.link || this.#bot.holder === "you";
  }

  async refresh() {
    try {
      this.files = (await this.#call("list", {})).files;
      this.trouble = "";
    } catch (error) {
      this.files = null;
      this.trouble = describe(error);
    }
    this.#onchange();
  }

  /** @param {string} name */
  async download(name) {
    try {
      element("a", { href: (await this.#call("get", { name })).url, download: name }).click();
    } catch (error) {
      this.#fail(name, error);
    }
  }

  /** @param {string} name */
  async remove(name) {
    await this.#bot.call("botscreen.files.remove", { name }).catch((error) => this.#fail(name, error));
    await this.refresh();
  }

  /**
   * Sends them one after the other.
   * @param {File[]} files
   * @returns {Promise<string[]>} The names of those that have arrived. No file is replaced, so they may differ.
   */
  async upload(files) {
    const uploads = files.map(({ name, size }) => ({
      name,
      size,
      sent: 0,
      request: new XMLHttpRequest(),
      isCancelled: false,
    }));
    for (const upload of uploads) this.uploads.add(upload);
    this.#bot.tell("");
    const names = [];
    for (const [place, upload] of uploads.entries()) {
      try {
        const { url } = await this.#call("put", { name: upload.name, size: upload.size });
        if (!upload.isCancelled) names.push(await this.#send(url, files[place], upload));
      } catch (error) {
        if (!upload.isCancelled) this.#fail(upload.name, error);
      }
      this.uploads.delete(upload);
      await this.refresh();
    }
    return names;
  }

  /** @param {Upload} upload */
  cancel(upload) {
    upload.isCancelled = true;
    upload.request.abort();
    this.uploads.delete(upload);
    this.#onchange();
  }

  /**
   * `fetch` does not tell how far an upload has got.
   * @param {string} url
   * @param {File} file
   * @param {Upload} upload
   * @returns {Promise<string>} its name in the folder
   */
  #send(url, file, upload) {
    const { request } = upload;
    request.upload.onprogress = ({ loaded }) => {
      upload.sent = loaded;
      this.#onchange();
    };
    request.open("PUT", url);
    request.send(file);
    return new Promise((resolve, reject) => {
      request.onloadend = () => {
        if (request.status === 200) resolve(JSON.parse(request.responseText).name);
        else if (request.status === 413) reject(new Error(words.refusedByProxy));
        else reject(new Error(request.status < 500 ? request.responseText.trim() : ""));
      };
    });
  }

  /**
   * A link reaches the files of its own holds, which the server knows by the viewer.
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  #call(method, params) {
    return this.#bot.call(`botscreen.files.${method}`, { viewer_id: loadKeptViewer(this.#bot.key)?.id, ...params });
  }

  /**
   * @param {string} name
   * @param {unknown} error
   */
  #fail(name, error) {
    this.#bot.tell(`“${name}”: ${describe(error) || words.transferLost}`);
  }
}

/**
 * Opens the device's own file chooser. Call it during a click.
 * @param {boolean} multiple
 * @returns {Promise<File[]>}
 */
export function pickFiles(multiple) {
  const input = element("input", { type: "file", multiple, hidden: true });
  // Safari raises no event for one that is not in the document.
  document.body.append(input);
  input.click();
  return new Promise((resolve) => {
    input.onchange = input.oncancel = () => {
      resolve([...(input.files ?? [])]);
      input.remove();
    };
  });
}
