// The section for the settings in a bot's config.yaml.

import { element } from "../dom.js";
import { words } from "../words/index.js";
import { choice, labelled, Section } from "./parts.js";

/** @import { Bot } from "../bot.js" */
/** @import { Setting } from "../types.js" */

/**
 * @param {Bot} bot
 * @returns {HTMLElement}
 */
export function settingsSection(bot) {
  const text = words.manage;
  const section = new Section("settings", text.settings, text.settingsDetail);
  /** @param {{settings: Setting[], file: string}} answer */
  const fill = ({ settings, file }) => {
    const controls = settings.map(controlOf);
    const shown = controls.map(({ value }) => value);
    const fields = settings.map(({ key }, index) => labelled(text.keys[key], controls[index]));
    const form = section.form(text.save, fields, async () => {
      const changed = settings
        .map(({ key }, index) => [key, controls[index].value])
        .filter(([, value], index) => value !== shown[index]);
      await bot.call("botscreen.settings", { changes: Object.fromEntries(changed) });
      for (const [index, { value }] of controls.entries()) shown[index] = value;
      return text.saved;
    });
    section.body.replaceChildren(form, element("p", { className: "quiet" }, text.onlyInFile(file)));
  };
  section.run(async () => fill(await bot.call("botscreen.settings")));
  return section.root;
}

/**
 * @param {Setting} setting
 * @returns {HTMLInputElement | HTMLSelectElement}
 */
function controlOf({ key, value, default: usual }) {
  const { options } = words.manage;
  if (!(key in options)) {
    return element("input", {
      name: key,
      value: value ?? "",
      placeholder: usual,
      autocomplete: "off",
      spellcheck: false,
    });
  }
  const known = Object.entries(options[/** @type {keyof options} */ (key)]);
  // The file may spell a value in its own way, such as `yes`.
  if (value && !known.some(([other]) => other === value)) known.push([value, value]);
  return Object.assign(choice(known), { name: key, value: value ?? usual });
}
