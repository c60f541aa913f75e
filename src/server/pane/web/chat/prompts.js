// The cards on which a person approves a command or answers the bot's questions.

import { button, element } from "../dom.js";
import { words } from "../words/index.js";

/** @import { Prompt, Question } from "../types.js" */

/**
 * @param {Prompt} prompt
 * @param {(answer: object) => void} answer
 * @returns {HTMLElement}
 */
export function promptCard(prompt, answer) {
  const parts =
    prompt.kind === "approval" ? approval(prompt, answer) : [questionnaire(prompt.id, prompt.questions, answer)];
  // The id keeps a card from standing in for another that reads the same.
  return element(
    "section",
    { id: `prompt-${prompt.id}`, className: "prompt", role: "group", ariaLabel: words.botAsks },
    ...parts,
  );
}

/**
 * @param {Extract<Prompt, {kind: "approval"}>} prompt
 * @param {(answer: object) => void} answer
 * @returns {HTMLElement[]}
 */
function approval({ command, description, choices, doubtful }, answer) {
  const labels = new Map(Object.entries(words.choices));
  const buttons = choices.map((choice) =>
    button(labels.get(choice) ?? choice, () => answer({ choice }), { primary: choice === "once" }),
  );
  // A character that does not show, or that turns the text round, could hide a part of the command.
  const visible = command.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}]/gu,
    (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`,
  );
  return [
    element("h3", {}, words.approveTitle),
    element("pre", { tabIndex: 0 }, visible),
    element("p", { className: "quiet" }, doubtful ? words.doubtful : description),
    element("div", { className: "row" }, ...buttons),
  ];
}

/**
 * @param {string} id
 * @param {Question[]} questions
 * @param {(answer: object) => void} answer
 * @returns {HTMLElement}
 */
function questionnaire(id, questions, answer) {
  const sets = questions.map((question, index) => fieldset(`${id}-${index}`, question));
  const skip = button(words.skip, () => answer({ answers: questions.map(() => []) }));
  const form = element(
    "form",
    {},
    ...sets,
    element("div", { className: "row" }, element("button", { className: "primary" }, words.answer), skip),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    const given = (/** @type {HTMLElement} */ set) =>
      [...set.querySelectorAll("input")].filter((input) => input.checked || input.type === "text");
    answer({
      answers: sets.map((set) =>
        given(set)
          .map(({ value }) => value.trim())
          .filter(Boolean),
      ),
    });
  };
  return form;
}

/**
 * @param {string} name
 * @param {Question} question
 * @returns {HTMLElement}
 */
function fieldset(name, { text, choices, multi_select: isMultiple }) {
  const inputs = choices.map((value) => element("input", { type: isMultiple ? "checkbox" : "radio", name, value }));
  const label = choices.length > 0 ? words.otherAnswer : words.yourAnswer;
  const free = element("input", { type: "text", placeholder: label, ariaLabel: label, autocomplete: "off" });
  const set = element(
    "fieldset",
    {},
    element("legend", {}, text),
    ...inputs.map((input) => element("label", {}, input, input.value)),
    free,
  );
  // Where there is one answer, a choice and free text replace each other.
  set.oninput = ({ target }) => {
    if (isMultiple) return;
    if (target === free) for (const input of inputs) input.checked = false;
    else free.value = "";
  };
  return set;
}
