// The picture of one step of a timeline, with its click marked.

import { element, show } from "../dom.js";
import { words } from "../words/index.js";
import { clockOf, describeMoment } from "./describe.js";

/** @import { Moment } from "../types.js" */

/** No picture from one side of these shows the screen as it was on the other. */
const BREAKS = ["takeover", "hand_back", "start", "stop"];

export class Stage {
  #image = element("img", { alt: words.timeline.picture, hidden: true });
  #mark = element("span", { className: "mark", hidden: true });
  #cover = element("p", { className: "quiet" });
  #caption = element("figcaption", { ariaLive: "polite" });
  root = element(
    "figure",
    {},
    element("div", { className: "stage" }, element("div", { className: "shot" }, this.#image, this.#mark), this.#cover),
    this.#caption,
  );

  #load;
  #turn = 0;

  /** @param {(name: string) => Promise<string | null>} load gives a picture's URL, or null if it is gone */
  constructor(load) {
    this.#load = load;
  }

  /**
   * @param {Moment[]} moments
   * @param {number} index
   */
  async show(moments, index) {
    const [moment, turn] = [moments[index], ++this.#turn];
    const shot = pictureFor(moments, index);
    const url = shot?.picture ? await this.#load(shot.picture) : null;
    if (turn !== this.#turn) return;
    if (url) this.#image.src = url;
    this.#image.hidden = !url;
    const [width, height] = shot?.screen ?? [1, 1];
    this.#image.parentElement?.style.setProperty("--shape", String(width / height));
    this.#mark.hidden = !(url && moment.point);
    const [x, y] = moment.point ?? [0, 0];
    Object.assign(this.#mark.style, { left: `${(100 * x) / width}%`, top: `${(100 * y) / height}%` });
    const lack = moment.kind === "takeover" ? words.timeline.holdIsPrivate : words.timeline.noPicture;
    show(this.#cover, url ? "" : lack);
    const [title, detail] = describeMoment(moment);
    this.#caption.replaceChildren(
      element("time", {}, clockOf(moment.at)),
      element("strong", {}, title),
      element("bdi", {}, detail),
    );
  }
}

/**
 * A click is shown on what the bot had before it, unless only the next picture is of its page. Any other step
 * is shown with what it has led to.
 * @param {Moment[]} moments
 * @param {number} index
 * @returns {Moment | undefined}
 */
function pictureFor(moments, index) {
  const { kind, point, actor } = moments[index];
  const isEnd = (/** @type {Moment} */ other) => other.kind === "picture" || BREAKS.includes(other.kind);
  const before = moments.slice(0, index + 1).findLast(isEnd);
  const isAction = actor === "agent" && kind !== "request" && kind !== "answer";
  const after = isAction ? moments.slice(index + 1).find((other) => isEnd(other) || other.point) : undefined;
  const pictures = (point ? [before, after] : [after, before]).filter((other) => other?.kind === "picture");
  const pageOf = (/** @type {Moment | undefined} */ { at } = moments[index]) =>
    moments.findLast((other) => other.kind === "page" && other.at <= at);
  return (point && pictures.find((picture) => pageOf(picture) === pageOf())) || pictures[0];
}
