// Says whether closing this document would lose something that has been entered in it. A framework keeps a field's
// default equal to its value, so once the page has had input, any text in a field counts.

(() => {
  /**
   * @param {Element} element
   * @returns {boolean}
   */
  const hasInput = (element) => {
    const wasUsed = navigator.userActivation.hasBeenActive;
    if (element.shadowRoot && within(element.shadowRoot)) return true;
    if (element.matches("iframe")) {
      const inner = /** @type {HTMLIFrameElement} */ (element).contentDocument;
      return inner ? within(inner) : element === document.activeElement;
    }
    if (element.matches("input:is([type=checkbox], [type=radio])")) {
      const box = /** @type {HTMLInputElement} */ (element);
      return box.checked !== box.defaultChecked;
    }
    if (element.matches(":is(input, textarea):read-write:not([type=search]), input[type=file]")) {
      const field = /** @type {HTMLInputElement} */ (element);
      return field.value !== "" && (wasUsed || field.value !== field.defaultValue);
    }
    return wasUsed && element.matches("[contenteditable]:read-write") && element.textContent?.trim() !== "";
  };

  /** @param {Document | ShadowRoot} root */
  const within = (root) => [...root.querySelectorAll("*")].some(hasInput);

  return within(document);
})();
