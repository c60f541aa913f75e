// The tab that lists Hermes's skills, with a switch for each.

import { sentence } from "../condition.js";
import { button, element } from "../dom.js";
import { words } from "../words/index.js";
import { attempt, note, quiet, section, toggle } from "./parts.js";

/** @import { Session, Skill } from "./types.js" */

/**
 * @param {Session} session
 * @returns {Promise<HTMLElement[]>}
 */
export async function skills({ call }) {
  /** @type {Skill[]} */
  const all = (await call("skills")).skills;
  const search = element("input", { type: "search", placeholder: words.dsh.search, ariaLabel: words.dsh.search });
  const categories = [...new Set(all.map(({ category }) => category))].filter(Boolean).sort();
  const category = element(
    "select",
    { ariaLabel: words.dsh.category },
    element("option", { value: "" }, words.dsh.allCategories),
    ...categories.map((name) => element("option", { value: name }, name)),
  );
  const [list, count, outcome] = [element("ul", { className: "switches" }), quiet(""), note()];

  const matching = () =>
    all.filter(
      (skill) =>
        (!category.value || `${skill.category}/`.startsWith(`${category.value}/`)) &&
        `${skill.name} ${skill.description}`.toLowerCase().includes(search.value.trim().toLowerCase()),
    );
  const drawCount = () => {
    count.textContent = words.dsh.skillCount(
      matching().length,
      all.filter(({ state }) => state === "on").length,
      all.length,
    );
  };
  /** @type {(chosen: Skill[], enabled: boolean) => Promise<void>} */
  const change = async (chosen, enabled) => {
    const open = chosen.filter(({ state }) => state !== "hidden");
    await call("skills.switch", { names: open.map(({ name }) => name), enabled });
    for (const skill of open) skill.state = enabled ? "on" : "off";
    drawCount();
  };
  /** @type {(skill: Skill) => HTMLElement} */
  const item = (skill) => {
    const about = [skill.category, skill.reason ? sentence(skill.reason) : skill.description]
      .filter(Boolean)
      .join(" · ");
    const look = { name: skill.name, about, checked: skill.state === "on", disabled: skill.state === "hidden" };
    return toggle(look, (isOn) => change([skill], isOn));
  };
  const draw = () => {
    list.replaceChildren(...matching().map(item));
    drawCount();
  };
  /** @type {(label: string, enabled: boolean) => HTMLElement} */
  const bulk = (label, enabled) => button(label, () => attempt(outcome, () => change(matching(), enabled).then(draw)));

  search.oninput = draw;
  category.onchange = draw;
  draw();
  const tools = element(
    "div",
    { className: "row" },
    search,
    category,
    bulk(words.dsh.theseOn, true),
    bulk(words.dsh.theseOff, false),
  );
  return [section(words.dsh.tabs.skills, tools, count, outcome, list)];
}
