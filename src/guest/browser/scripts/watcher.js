// Runs in every document during a hold, in a world that the page's scripts cannot reach. It tells the guest what kind of
// fields the document has, and never what is in a secret one. `hold/report.rs` has the other side.

{
  /** @typedef {{key: string, value: string, isChecked: boolean, hasFocus: boolean}} Saved */
  /** @type {{heldSince: number, tellGuest: (message: string) => void, watcher?: object}} */
  const world = /** @type {any} */ (globalThis);

  const { TEXT_TYPES, isSecret } = secretFields;
  const BUTTON_TYPES = ["hidden", "submit", "button", "reset", "image"];
  const POLL_MS = 200;
  const RESTORE_MS = 5000;
  const PAINT_MS = 1000;

  /** @type {Set<Field>} The secret fields that the person has typed into, and has not sent. */
  const unsent = new Set();
  /** @type {WeakSet<Field>} The secret fields that were empty when last seen. */
  const empty = new WeakSet();
  /** @type {(() => void)[]} Ends the pauses that are under way. */
  const sleepers = [];
  const isNew = Date.now() - performance.now() >= world.heldSince;
  const stopped = new AbortController();
  let tookSecret = false;
  let lastReport = "";
  /** @type {{hadSecret: boolean} | undefined} */
  let atFirstSight;
  /** @type {(Document | ShadowRoot)[]} */
  let roots = [document];

  /** Looks for shadow roots anew, which takes too long to do at each poll. */
  const findRoots = () => {
    roots = [document];
    for (const root of roots) {
      for (const { shadowRoot } of root.querySelectorAll("*")) if (shadowRoot) roots.push(shadowRoot);
    }
  };

  /** @returns {Field[]} */
  const fields = () =>
    roots
      .flatMap((root) => /** @type {Field[]} */ ([...root.querySelectorAll("input, textarea, select")]))
      .filter((field) => !BUTTON_TYPES.includes(field.type));

  /** @returns {Element | null} */
  const focused = () => {
    let element = document.activeElement;
    while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
    return element;
  };

  /** @param {EventTarget | null | undefined} target Says whether it has the focus for a field in a closed shadow root. */
  const hidesField = (target) =>
    target instanceof HTMLElement &&
    target.tabIndex < 0 &&
    !target.isContentEditable &&
    !target.matches("body, dialog, input, textarea, select, embed, object, [tabindex]") &&
    target.scrollHeight <= target.clientHeight;

  /** @param {Field} field */
  const noteSecret = (field) => {
    // Chromium then keeps the value neither for Back, nor for a restored session, nor for autofill.
    field.autocomplete = "off";
    empty.delete(field);
    unsent.add(field);
    tookSecret = true;
  };

  /** @param {object} more what else to say. With any, the report goes out even if nothing has changed. */
  const report = (more = {}) => {
    const [all, active] = [fields(), focused()];
    const shown = all.filter((field) => !field.disabled && field.checkVisibility({ visibilityProperty: true }));
    const secret = shown.filter(isSecret);
    // A page may fill its fields itself, from a paste or from a keypad of its own.
    for (const field of secret) {
      if (field.value === "") empty.add(field);
      else if (empty.has(field)) noteSecret(field);
    }
    const plain = shown.filter((field) => TEXT_TYPES.includes(field.type) && !isSecret(field));
    const hasName = plain.some((field) => !field.matches(":read-only") && pageView.isUserName(field));
    const hadInput = performance.getEntriesByType("first-input").length > 0;
    const isNameStep =
      hasName && shown.filter((field) => field.type !== "checkbox").length === 1 && !!plain[0].closest("form");
    atFirstSight ??= { hadSecret: secret.length > 0 };
    const isWholeSignIn =
      hasName && (atFirstSight.hadSecret || isNameStep) && !plain[0].closest("dialog, [role=dialog]");
    const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    const message = JSON.stringify({
      origin: window.origin,
      url: location.href,
      isTop: window === top,
      isNew:
        isNew &&
        !(
          isSecureContext &&
          window.origin !== "null" &&
          navigator.serviceWorker?.controller &&
          navigation?.workerStart
        ),
      wasRedirected: (navigation?.redirectCount ?? 0) > 0,
      isVisible: !document.hidden,
      hasFocus: document.hasFocus() && !active?.matches("iframe, frame"),
      wantsSecret: secret.some((field) => field.value === "" || field === active) || hidesField(active),
      isNameStep,
      losesWork:
        (hadInput && !isWholeSignIn) ||
        secret.some((field) => field.value !== "") ||
        all.some((field) => field.type === "file" && field.value !== ""),
      tookSecret,
      hasUnsentSecret: [...unsent].some((field) => field.isConnected && field.value !== ""),
      view: pageView.describe(roots, active),
      ...more,
    });
    if (message !== lastReport || Object.keys(more).length > 0) world.tellGuest(message);
    lastReport = message;
  };

  /** @param {Event} event */
  const noteInput = (event) => {
    const [target] = event.isTrusted ? event.composedPath() : [];
    if (target instanceof HTMLInputElement && isSecret(target)) noteSecret(target);
    else tookSecret ||= hidesField(target);
    report();
  };

  /** @returns {Map<string, Field>} Each field by a name that it will have again after a reload. */
  const byKey = () => {
    const keyed = new Map();
    findRoots();
    for (const field of fields()) {
      let key = `${field.type === "password" ? "text" : field.type} ${field.name}`;
      while (keyed.has(key)) key += "+";
      keyed.set(key, field);
    }
    return keyed;
  };

  /** Makes this entry of the tab's history a GET, so that neither a reload nor Back can send its form again. */
  const forgetPost = () => location.protocol.startsWith("http") && history.replaceState(history.state, "");

  /**
   * @param {Saved[]} saved
   * @returns {Saved[]} Those whose fields are not there yet.
   */
  const restore = (saved) => {
    const keyed = byKey();
    return saved.filter(({ key, value, isChecked, hasFocus }) => {
      const field = keyed.get(key);
      if (!field) return true;
      if (field instanceof HTMLInputElement && ["checkbox", "radio"].includes(field.type)) {
        if (field.checked !== isChecked) field.click();
      } else if (value !== "" && field.value !== value && !isSecret(field)) {
        field.value = value;
        for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
      }
      if (hasFocus) field.focus();
      return false;
    });
  };

  /** @param {number} ms */
  const pause = (ms) =>
    new Promise((resolve) => {
      setTimeout(resolve, ms);
      sleepers.push(() => resolve(undefined));
    });

  const watcher = {
    /** Reports once the input that has arrived has been dealt with. */
    check() {
      report();
      setTimeout(() => report({ step: "checked" }));
    },

    /** Keeps the field that has the focus in view while the window takes its new size. */
    async reveal() {
      for (const ms of [0, 100, 200, 500]) {
        await pause(ms);
        const element = /** @type {any} */ (focused());
        if (element?.matches(":read-write")) element.scrollIntoViewIfNeeded(true);
      }
    },

    nudge() {
      for (const wake of sleepers.splice(0)) wake();
    },

    leave() {
      const saved = [...byKey()].map(([key, field]) => ({
        key,
        value: isSecret(field) || field.type === "file" ? "" : field.value,
        isChecked: field instanceof HTMLInputElement && field.checked,
        hasFocus: field === focused(),
      }));
      forgetPost();
      report({ step: "leaving", saved });
    },

    /** @param {Saved[]} saved from the document that this one replaces */
    async resume(saved) {
      const deadline = performance.now() + RESTORE_MS;
      while (document.readyState === "loading") await pause(20);
      // A page may build its form after it has loaded.
      const giveUp = () => performance.now() + PAINT_MS;
      let [missing, patience] = [restore(saved), giveUp()];
      while (missing.length > 0 && performance.now() < Math.min(deadline, patience)) {
        await pause(50);
        missing = restore(missing);
        if (document.readyState !== "complete") patience = giveUp();
      }
      // Chromium drops the keys that come before a page has been painted.
      patience = giveUp();
      const isPainted = () => document.hidden || performance.getEntriesByName("first-contentful-paint").length > 0;
      while (!isPainted() && performance.now() < patience) await pause(20);
      report({ step: "ready" });
    },

    stop: () => stopped.abort(),
  };

  /** @param {Event} event */
  const noteSending = (event) => {
    if (!(event instanceof KeyboardEvent) || event.key === "Enter") unsent.clear();
  };

  const noteChange = () => report();

  const listen = () => {
    const options = { capture: true, signal: stopped.signal };
    for (const type of ["input", "paste", "drop"]) addEventListener(type, noteInput, options);
    for (const type of ["submit", "keydown"]) addEventListener(type, noteSending, options);
    for (const type of ["focus", "blur", "visibilitychange", "resize"]) addEventListener(type, noteChange, options);
  };

  if (!world.watcher) {
    world.watcher = watcher;
    listen();
    // The page's own listeners can stop those events, and `document.open` removes every listener.
    const poll = setInterval(() => {
      listen();
      // A new window keeps this script when its first real document comes.
      if (roots[0] !== document) findRoots();
      if (!document.hidden) report();
    }, POLL_MS);
    stopped.signal.onabort = () => clearInterval(poll);
    if (isNew) forgetPost();
    findRoots();
    report();
  }
}
