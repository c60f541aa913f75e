// Plays a timeline back. It holds one stretch of it at a time, so a long timeline costs no more than a short one.

import { button, element, iconButton, show, update } from "../dom.js";
import { icon } from "../icons.js";
import { words } from "../words/index.js";
import { clockOf, dayOf, describeMoment, timeOf } from "./describe.js";
import { Stage } from "./stage.js";

/** @import { Moment, TimelinePage } from "../types.js" */
/**
 * @typedef {object} Source
 * @property {(before: number | undefined, limit: number) => Promise<TimelinePage>} read the newest entries before a time
 * @property {(name: string) => Promise<string | null>} picture
 */

const STRETCH = 200;
const STEP_MS = 800;
/** How many steps before a request for help its replay begins. */
const LEAD_UP = 8;

export class Player {
  #stage;
  #toggle = iconButton("play", words.timeline.play, () => (this.#timer ? this.#pause() : this.#play()));
  #slider = element("input", { type: "range", ariaLabel: words.timeline.position, min: "0" });
  #requests = element("select", { ariaLabel: words.timeline.jump });
  #earlier = button(words.timeline.earlier, () => this.#turnBack());
  #later = button(words.timeline.later, () => this.#turnOn());
  #list = element("ol", { ariaLabel: words.timeline.title });
  #empty = element("p", { className: "quiet empty" });
  #screen;
  #log;
  root;

  #source;
  /** @type {Moment[]} */
  #moments = [];
  /** @type {number[]} The entries at which a replay stops, by their index. */
  #steps = [];
  #step = 0;
  /** @type {number[]} The end of the stretch on show, after the ends of the later ones. It is empty at the newest. */
  #ends = [];
  #timer = 0;

  /** @param {Source} source */
  constructor(source) {
    const text = words.timeline;
    this.#source = source;
    this.#stage = new Stage(source.picture);
    const move = (/** @type {number} */ by) => this.#choose(this.#step + by);
    const controls = element(
      "div",
      { className: "controls", role: "group", ariaLabel: text.replay },
      iconButton("back", text.previous, () => move(-1)),
      this.#toggle,
      iconButton("forward", text.next, () => move(1)),
      this.#slider,
    );
    this.#slider.oninput = () => this.#choose(this.#slider.valueAsNumber);
    this.#requests.onchange = () => this.#requests.value && this.#leadUpTo(Number(this.#requests.value));
    this.#list.onkeydown = (event) => {
      const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (!by) return;
      event.preventDefault();
      const rows = [...this.#list.querySelectorAll("button")];
      const next = rows[rows.indexOf(/** @type {HTMLButtonElement} */ (event.target)) + by];
      next?.click();
      next?.focus();
    };
    this.#screen = element("section", { className: "replay" }, this.#stage.root, controls);
    const scroller = element("div", { className: "log" }, this.#earlier, this.#list, this.#later);
    this.#log = element("aside", {}, this.#requests, scroller);
    this.root = element("div", { className: "player" }, this.#screen, this.#log, this.#empty);
    this.#screen.hidden = this.#log.hidden = true;
  }

  /** Takes in new entries, and moves on to them if the last step was on show. */
  async refresh() {
    if (this.#ends.length > 0 || this.#timer) return;
    const page = await this.#source.read(undefined, STRETCH);
    const shown = this.#moments[this.#steps[this.#step]];
    const isAtEnd = this.#step >= this.#steps.length - 1;
    const isSame = page.moments.length > 0 && JSON.stringify(page.moments) === JSON.stringify(this.#moments);
    const place = page.moments.findIndex(({ at }) => at === shown?.at);
    if (this.#ends.length > 0 || this.#timer || isSame || (!isAtEnd && place < 0 && page.moments.length > 0)) return;
    this.#take(page);
    this.#go(isAtEnd ? this.#steps.length - 1 : this.#steps.indexOf(place), isAtEnd);
  }

  /** Goes back to the newest entry. */
  async reset() {
    this.#pause();
    this.#ends = [];
    await this.#load();
    this.#go(this.#steps.length - 1);
  }

  close() {
    this.#pause();
  }

  async #load() {
    this.#take(await this.#source.read(this.#ends.at(-1), STRETCH));
  }

  /** @param {TimelinePage} page */
  #take({ moments, requests, is_recording }) {
    const text = words.timeline;
    this.#moments = moments;
    // A picture is a step of its own unless the entry before it is shown with it.
    const isStep = (/** @type {Moment} */ { kind }, /** @type {number} */ index) =>
      kind !== "picture" || index === 0 || !!moments[index - 1].point || moments[index - 1].kind === "picture";
    this.#steps = moments.flatMap((moment, index) => (isStep(moment, index) ? [index] : []));
    this.#slider.max = String(this.#steps.length - 1);
    this.#earlier.hidden = moments.length < STRETCH;
    this.#later.hidden = this.#ends.length === 0;
    this.#screen.hidden = moments.length === 0;
    this.#log.hidden = moments.length === 0 && this.#ends.length === 0;
    show(this.#empty, this.#log.hidden ? (is_recording ? text.empty : text.off) : "");
    this.#requests.hidden = requests.length === 0;
    const option = (/** @type {Moment} */ { at, detail }) =>
      element("option", { value: String(at) }, `${timeOf(at)} · ${detail ?? ""}`);
    update(this.#requests, [element("option", { value: "" }, text.jump), ...requests.toReversed().map(option)]);

    const hadFocus = this.#list.contains(document.activeElement);
    let day = "";
    const rows = moments.flatMap((moment, index) => {
      if (moment.kind === "picture") return [];
      const isNewDay = day !== dayOf(moment.at);
      day = dayOf(moment.at);
      return [...(isNewDay ? [element("li", { className: "day" }, day)] : []), this.#row(moment, index)];
    });
    this.#list.replaceChildren(...rows);
    if (hadFocus) queueMicrotask(() => this.#currentRow?.focus({ preventScroll: true }));
  }

  /**
   * @param {Moment} moment
   * @param {number} index
   * @returns {HTMLElement}
   */
  #row(moment, index) {
    const [title, detail] = describeMoment(moment);
    const onclick = () => this.#choose(this.#steps.indexOf(index));
    const about = element("span", {}, element("strong", {}, title), " ", element("bdi", {}, detail));
    const row = element(
      "button",
      { type: "button", tabIndex: -1, onclick },
      element("time", {}, clockOf(moment.at)),
      about,
    );
    row.dataset.index = String(index);
    const item = element("li", { className: `of-${moment.kind}` }, row);
    if (moment.kind === "request") {
      const leadUp = button(words.timeline.leadUp, () => this.#leadUpTo(moment.at));
      item.append(element("div", {}, leadUp));
    }
    return item;
  }

  /** @returns {HTMLElement | undefined} That of the step on show, or of the action whose picture that is. */
  get #currentRow() {
    const rows = /** @type {NodeListOf<HTMLElement>} */ (this.#list.querySelectorAll("[data-index]"));
    return [...rows].findLast((row) => Number(row.dataset.index) <= this.#steps[this.#step]) ?? rows[0];
  }

  /** @param {number} step */
  #choose(step) {
    this.#pause();
    if (step < 0 && !this.#earlier.hidden) this.#turnBack();
    else if (step >= this.#steps.length && !this.#later.hidden) this.#turnOn();
    else this.#go(step);
  }

  /**
   * @param {number} step
   * @param {boolean} scrolls
   * @returns {Promise<void> | undefined} It settles once the picture is up.
   */
  #go(step, scrolls = true) {
    if (this.#steps.length === 0) return;
    this.#step = Math.max(0, Math.min(step, this.#steps.length - 1));
    const index = this.#steps[this.#step];
    this.#slider.value = String(this.#step);
    this.#slider.ariaValueText = `${clockOf(this.#moments[index].at)} ${describeMoment(this.#moments[index])[0]}`;
    const old = this.#list.querySelector("[aria-current]");
    if (old) Object.assign(old, { ariaCurrent: null, tabIndex: -1 });
    const row = this.#currentRow;
    if (row) Object.assign(row, { ariaCurrent: "step", tabIndex: 0 });
    if (scrolls) row?.parentElement?.scrollIntoView({ block: "nearest" });
    return this.#stage.show(this.#moments, index);
  }

  async #turnBack() {
    this.#pause();
    this.#ends.push(this.#moments[0].at);
    await this.#load();
    this.#go(this.#steps.length - 1);
  }

  /** It stops at the first step that is later than those on show. */
  async #turnOn() {
    const last = this.#moments.at(-1)?.at ?? 0;
    const ends = this.#ends.slice(0, -1);
    // After a jump, the stretches in between have yet to be found.
    for (;;) {
      const page = await this.#source.read(ends.at(-1), STRETCH);
      const reachesBack = page.moments.length < STRETCH || page.moments[0].at <= (this.#ends.at(-1) ?? 0);
      if (reachesBack) {
        this.#ends = ends;
        this.#take(page);
        return this.#go(this.#steps.findIndex((index) => page.moments[index].at > last));
      }
      ends.push(page.moments[0].at);
    }
  }

  /** @param {number} at the time of a request for help */
  async #leadUpTo(at) {
    this.#pause();
    if (!this.#moments.slice(this.#earlier.hidden ? 0 : 2 * LEAD_UP).some((moment) => moment.at === at)) {
      this.#ends = [at + 0.001];
      await this.#load();
    }
    const last = this.#steps.findLastIndex((index) => this.#moments[index].at <= at);
    this.#requests.value = "";
    await this.#go(last - LEAD_UP);
    this.#play(last);
  }

  /** @param {number} [last] the step to stop at */
  #play(last) {
    if (last === undefined && this.#step === this.#steps.length - 1 && this.#later.hidden) this.#go(0);
    const advance = async () => {
      const timer = this.#timer;
      const isAtEnd = this.#step >= this.#steps.length - 1;
      if (this.#step === last || (isAtEnd && this.#later.hidden)) return this.#pause();
      await (isAtEnd ? this.#turnOn() : this.#go(this.#step + 1));
      if (this.#timer === timer) this.#timer = window.setTimeout(advance, STEP_MS);
    };
    this.#setTimer(window.setTimeout(advance, STEP_MS));
  }

  #pause() {
    this.#setTimer(0);
  }

  /** @param {number} timer */
  #setTimer(timer) {
    clearTimeout(this.#timer);
    this.#timer = timer;
    const name = timer ? "pause" : "play";
    Object.assign(this.#toggle, { title: words.timeline[name], ariaLabel: words.timeline[name] });
    this.#toggle.replaceChildren(icon(name));
  }
}
