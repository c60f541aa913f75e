// The chat's half of a bot's page, with its other face, Hermes's own terminal view.

import { sentence } from "../condition.js";
import { button, element, iconButton, show, update } from "../dom.js";
import { icon } from "../icons.js";
import { prefer, prefers } from "../preferences.js";
import { words } from "../words/index.js";
import { Blocks, ownMessage } from "./blocks.js";
import { Conversation } from "./conversation.js";
import { promptCard } from "./prompts.js";

/** @import { Bot } from "../bot.js" */
/** @import { Rpc } from "../rpc.js" */

/** Within this many pixels of the end, the log follows new text. */
const FOLLOW_MARGIN = 40;

export class ChatPanel {
  #model = element("span", { className: "model", title: words.model });
  #switch = iconButton("terminal", words.terminalView, () => this.#toggleTerminal(), { ariaPressed: "false" });
  #pending = element("div", { className: "blocks" });
  #log = element("div", { className: "log", role: "log", tabIndex: 0, ariaLabel: words.chat });
  #trouble = element("div", { className: "trouble", role: "status" });
  #field = element("textarea", { rows: 1, placeholder: words.message, ariaLabel: words.message });
  #stop = iconButton("stop", words.stopTurn, () => this.#chat.call("interrupt"));
  #send = element("button", { className: "icon primary", title: words.send, ariaLabel: words.send }, icon("send"));
  #composer = element("form", { className: "composer" }, this.#field, this.#stop, this.#send);
  /** @type {HTMLIFrameElement | null} */
  #terminal = null;
  root = element("section", { id: "chat-panel", ariaLabel: words.chat });

  #bot;
  #chat;
  #blocks;
  #follows = true;
  #frame = 0;
  #listeners = new AbortController();

  /**
   * @param {Rpc} rpc
   * @param {Bot} bot
   * @param {{onturn: () => void, oncomputer: () => void}} handlers `onturn` hears of the end of each turn
   */
  constructor(rpc, bot, { onturn, oncomputer }) {
    const { signal } = this.#listeners;
    this.#bot = bot;
    this.#chat = new Conversation(rpc, bot, signal, () => this.#drawSoon());
    this.#blocks = new Blocks(
      bot,
      (text) => this.#say(text),
      () => this.#follow(),
    );
    bot.on("botscreen.chat.uses_computer", oncomputer, signal);
    bot.on(
      "botscreen.chat.update",
      ({ state, block }) => (state?.running === false || block?.kind === "user") && onturn(),
      signal,
    );
    // The view's address dies with the connection.
    rpc.on("state", () => this.#terminal && this.#toggleTerminal(), signal);

    const opens = element("input", { type: "checkbox", checked: prefers(bot, "open on use") });
    opens.onchange = () => prefer(bot, "open on use", opens.checked);
    const head = element(
      "div",
      { className: "head" },
      this.#model,
      element("label", { className: "quiet" }, opens, words.openOnUse),
      this.#switch,
    );
    this.#log.append(this.#blocks.root, this.#pending);
    this.root.append(head, this.#log, this.#trouble, this.#composer);
    this.#log.onscroll = () => {
      this.#follows = this.#log.scrollHeight - this.#log.scrollTop - this.#log.clientHeight < FOLLOW_MARGIN;
    };
    new ResizeObserver(() => this.#follow()).observe(this.#log);
    this.#setUpComposer();
  }

  /** @returns {boolean} */
  get isRunning() {
    return this.#chat.state?.running ?? false;
  }

  draw() {
    const { blocks, state, outgoing } = this.#chat;
    const isBusy = this.isRunning || (state?.queued.length ?? 0) > 0;
    const isEmpty = blocks.length === 0 && outgoing.length === 0 && !isBusy;
    show(this.#model, state?.model ?? "");
    this.#blocks.draw(blocks);
    update(this.#pending, [
      isEmpty &&
        !this.#chat.failure &&
        element("p", { className: "empty quiet" }, state ? words.emptyChat(this.#bot.name) : words.openingChat),
      this.isRunning &&
        state?.prompts.length === 0 &&
        state.connection === "open" &&
        element("div", { className: "working", role: "img", ariaLabel: words.working }),
      ...(state?.prompts ?? []).map((prompt) =>
        promptCard(prompt, (answer) => this.#chat.call("answer", { prompt_id: prompt.id, ...answer })),
      ),
      ...(state?.queued ?? []).map((text) => ownMessage(text, null)),
      ...outgoing.flatMap(({ text, failure }) => [
        ownMessage(text, failure ? (again) => this.#say(again) : null),
        failure !== null && element("p", { className: "notice error" }, sentence(failure)),
      ]),
    ]);
    update(this.#trouble, this.#troubles());
    this.#stop.hidden = !this.isRunning;
    this.#log.ariaBusy = String(this.isRunning && state?.prompts.length === 0);
    this.#follow();
  }

  close() {
    this.#listeners.abort();
    cancelAnimationFrame(this.#frame);
    this.root.remove();
  }

  /** @returns {HTMLElement[]} */
  #troubles() {
    const { state, failure } = this.#chat;
    const reopen = (/** @type {string} */ label) => button(label, () => this.#chat.open());
    if (failure) return [element("p", {}, sentence(failure)), ...(state ? [] : [reopen(words.retry)])];
    if (state?.connection === "displaced") return [element("p", {}, words.chatDisplaced), reopen(words.continueHere)];
    return state?.connection === "reconnecting"
      ? [element("p", { title: state.trouble ?? "" }, words.chatReconnecting)]
      : [];
  }

  /** Many deltas come within one frame. */
  #drawSoon() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.draw());
  }

  #follow() {
    if (this.#follows) this.#log.scrollTop = this.#log.scrollHeight;
  }

  /** @param {string} text */
  #say(text) {
    this.#follows = true;
    this.#chat.send(text);
    this.draw();
  }

  #setUpComposer() {
    const field = this.#field;
    const keepDraft = () => {
      this.#bot.draft = field.value;
      this.#send.disabled = field.value.trim() === "";
    };
    field.value = this.#bot.draft;
    keepDraft();
    field.oninput = keepDraft;
    field.onkeydown = (event) => {
      // An IME uses Enter to pick a word, and on a phone it is the only way to a new line.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches)
        return;
      event.preventDefault();
      this.#composer.requestSubmit();
    };
    this.#composer.onsubmit = (event) => {
      event.preventDefault();
      if (field.value.trim()) this.#say(field.value.trim());
      field.value = "";
      keepDraft();
    };
  }

  async #toggleTerminal() {
    if (this.#terminal) {
      this.#terminal.remove();
      this.#terminal = null;
      // Closing ends the view, and opening takes the stream back from it.
      this.#chat.call("close");
      this.#chat.open();
    } else {
      this.#switch.disabled = true;
      const view = await this.#chat.call("terminal");
      this.#switch.disabled = false;
      this.#terminal = view
        ? this.root.appendChild(element("iframe", { src: view.path, title: words.terminalView }))
        : null;
    }
    this.#switch.ariaPressed = String(this.#terminal !== null);
    this.root.classList.toggle("terminal", this.#terminal !== null);
  }
}
