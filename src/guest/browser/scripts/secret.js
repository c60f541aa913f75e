// Which fields are secret: a password, a one-time code, or a card's number or code, however the site marks it.

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field */

// biome-ignore lint/correctness/noUnusedVariables: the guest puts this file in front of the others
const secretFields = (() => {
  const SECRET_TOKEN = /password|one-time-code|cc-number|cc-csc/;
  const SECRET_NAME =
    /pass(word|wd|wort|code|phrase)|pwd|\bpin\b|\b[th]?otp|2fa|\bmfa|\bone.?time(?!.?(donat|pay|gift|fee|purchase|amount))|(verif|secur|auth(?!or\b)|sms|confirm|backup|recover|digit).{0,12}code|cvv|cvc|\bcsc\b|card.?(num|no\b)|cc.?num|密码|验证码|卡号/i;
  const PLAIN_TOKEN = /postal-code|address|username|email|tel|bday|cc-name|cc-exp/;
  const PLAIN_NAME = /zip|post|amount|price|quantity|qty|year|date|expir/i;
  const TEXT_TYPES = ["text", "password", "email", "tel", "number"];

  /** @type {{secrets?: WeakSet<Element>}} */
  const world = /** @type {any} */ (globalThis);
  // A field stays secret when "show password" changes its type.
  world.secrets ??= new WeakSet();
  const { secrets } = world;

  /** @param {Field} field */
  const names = (field) =>
    [field.name, field.id, field.ariaLabel, field.getAttribute("placeholder"), field.labels?.[0]?.textContent]
      .join(" ")
      // React makes up such ids.
      .replace(/[:«_]r[\da-z]{1,4}[:»_](?!\w)/g, "")
      .replace(/_/g, " ");

  /** @param {string} text */
  const isCardNumber = (text) => {
    const digits = [...text.replace(/[ -]/g, "")].reverse().map(Number);
    const sum = digits.reduce(
      (total, digit, place) => total + (place % 2 ? ((digit * 2) % 10) + +(digit > 4) : digit),
      0,
    );
    return digits.length >= 13 && digits.length <= 19 && sum % 10 === 0;
  };

  /** @param {Field} field Says whether it is one of a row of boxes for the digits of a code. */
  const isBox = (field) => {
    const isSmall = (/** @type {HTMLInputElement} */ box) =>
      TEXT_TYPES.includes(box.type) &&
      (box.maxLength === 1 || (box.offsetWidth > 0 && box.offsetWidth <= 64 && !PLAIN_NAME.test(names(box))));
    const row = field.parentElement?.parentElement?.parentElement ?? field.parentElement;
    const boxes =
      field instanceof HTMLInputElement && isSmall(field) ? [...(row?.querySelectorAll("input") ?? [])] : [];
    const { top } = field.getBoundingClientRect();
    return boxes.filter((box) => isSmall(box) && Math.abs(box.getBoundingClientRect().top - top) < 8).length >= 4;
  };

  /** @param {Field} field */
  const isShortNumber = (field) =>
    field instanceof HTMLInputElement &&
    (field.inputMode === "numeric" || field.type === "number") &&
    field.maxLength >= 4 &&
    field.maxLength <= 8 &&
    !PLAIN_NAME.test(names(field));

  /** @param {Field} field */
  const isSecret = (field) => {
    const token = field.getAttribute("autocomplete") ?? "";
    const isMarked = () =>
      field.type === "password" ||
      SECRET_TOKEN.test(token) ||
      getComputedStyle(field).getPropertyValue("-webkit-text-security") !== "none";
    const looksIt = () =>
      SECRET_NAME.test(names(field)) ||
      field.name === "code" ||
      isShortNumber(field) ||
      isBox(field) ||
      isCardNumber(field.value);
    const is =
      secrets.has(field) ||
      (TEXT_TYPES.includes(field.type) && (isMarked() || (!PLAIN_TOKEN.test(token) && looksIt())));
    if (is) secrets.add(field);
    return is;
  };

  return { TEXT_TYPES, isSecret, names };
})();
