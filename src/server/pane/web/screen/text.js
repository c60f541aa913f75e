// The box for text that a keyboard cannot give: a password from a manager, or the words of an IME.

import { confirmed } from "../dialog.js";
import { element } from "../dom.js";
import { words } from "../words/index.js";
import { passwordField } from "./password.js";

/** The server's limit. */
const MAX_LENGTH = 4096;
const MAX_DOTS = 40;

/** @returns {Promise<string>} It is empty if the person cancels. */
export async function askForText() {
  // A password manager fills a password field. An IME and line breaks work only in a plain one.
  const common = { ariaLabel: words.text, autocapitalize: "off", spellcheck: false };
  let secret = "";
  const masked = passwordField(
    { ...common, className: "masked" },
    {
      ontext: (text, isWhole) => setSecret(isWhole ? text : secret + text),
      ondelete: () => setSecret([...secret].slice(0, -1).join("")),
    },
  );
  const plain = element("textarea", { ...common, rows: 3, hidden: true });
  const reveal = element("input", { type: "checkbox" });

  /** @param {string} text */
  function setSecret(text) {
    secret = text;
    masked.placeholder = "•".repeat(Math.min([...text].length, MAX_DOTS));
    masked.setCustomValidity(objection(text));
  }

  function swap() {
    const text = reveal.checked ? secret : plain.value;
    setSecret(reveal.checked ? "" : text);
    Object.assign(plain, { hidden: !reveal.checked, value: reveal.checked ? text : "" });
    plain.setCustomValidity(objection(plain.value));
    masked.hidden = reveal.checked;
    (reveal.checked ? plain : masked).focus();
  }
  reveal.onchange = swap;
  plain.oninput = () => {
    plain.setCustomValidity(objection(plain.value));
    reveal.disabled = plain.value.includes("\n");
  };
  masked.onpaste = (event) => {
    if (!/[\r\n]./s.test(event.clipboardData?.getData("text/plain").trimEnd() ?? "")) return;
    // The paste then lands in the field that has the focus.
    reveal.checked = true;
    swap();
  };

  const answer = confirmed(
    words.typeText,
    words.typeTextDetail,
    masked,
    plain,
    element("label", {}, reveal, words.showText),
  );
  // The masked field is not the form's own, so its Enter and its check are ours to see to.
  const { form } = reveal;
  masked.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    form?.requestSubmit();
  });
  form?.addEventListener("submit", (event) => {
    if (masked.reportValidity()) return;
    event.preventDefault();
    event.stopPropagation();
  });
  const text = (await answer) ? secret + plain.value : "";
  plain.value = "";
  return text;
}

/**
 * @param {string} text
 * @returns {string} Why it cannot be typed. It is empty if it can.
 */
function objection(text) {
  if ([...text].length > MAX_LENGTH) return words.textTooLong(MAX_LENGTH);
  return /(?![\t\n\r])\p{Cc}/u.test(text) ? words.textHasControl : "";
}
