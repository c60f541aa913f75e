// The box for text that a keyboard cannot give: a password from a manager, or the words of an IME.

import { confirmed } from "../dialog.js";
import { element } from "../dom.js";
import { words } from "../words/index.js";

/** The server's limit. */
const MAX_LENGTH = 4096;

/** @returns {Promise<string>} It is empty if the person cancels. */
export async function askForText() {
  // A password manager fills a password field. An IME and line breaks work only in a plain one.
  const common = { ariaLabel: words.text, autocapitalize: "off", spellcheck: false };
  const masked = element("input", { ...common, type: "password", autocomplete: "current-password" });
  const plain = element("textarea", { ...common, rows: 3, hidden: true });
  const reveal = element("input", { type: "checkbox" });
  const fields = () => (reveal.checked ? [plain, masked] : [masked, plain]);

  function check() {
    for (const field of fields()) field.setCustomValidity(objection(field.value));
  }

  function swap() {
    const [shown, other] = fields();
    Object.assign(shown, { hidden: false, value: other.value }).focus();
    Object.assign(other, { hidden: true, value: "" });
    check();
  }
  reveal.onchange = swap;
  masked.oninput = check;
  plain.oninput = () => {
    check();
    reveal.disabled = plain.value.includes("\n");
  };
  masked.onpaste = (event) => {
    if (!/[\r\n]./s.test(event.clipboardData?.getData("text/plain").trimEnd() ?? "")) return;
    // The paste then lands in the field that has the focus.
    reveal.checked = true;
    swap();
  };

  const parts = [masked, plain, element("label", {}, reveal, words.showText)];
  const text = (await confirmed(words.typeText, words.typeTextDetail, ...parts)) ? fields()[0].value : "";
  masked.value = plain.value = "";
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
