// What the page tools do inside a document. It runs in a world that the page's scripts cannot reach, and is sent anew
// with each call, so nothing of it stays. Each operation gets the element that it is called on, if there is one.

/** @typedef {{x: number, y: number}} Point */
/** @typedef {{point?: Point, cover?: string}} Aim With neither, the element has no part on show. */

// biome-ignore lint/correctness/noUnusedVariables: the guest calls these by name
const operations = (() => {
  /** Their editors have parts, or no text at all, so they take a value and not keys. */
  const PICKED_TYPES = ["date", "time", "datetime-local", "month", "week", "color", "range"];
  const UNTYPED_TYPES = ["checkbox", "radio", "file", "submit", "button", "reset", "image"];
  const CONTROLS = "a[href], button, input, select, textarea, [role=button], [role=link], [role=checkbox]";
  /** Where in a box a click is tried, best first. */
  const FRACTIONS = [0.5, 0.3, 0.7, 0.1, 0.9];
  const LISTEN_MS = 6000;
  const PARSE_MS = 10_000;
  const LOAD_MS = 3000;
  const QUIET_MS = 100;
  const CHANGES_MS = 1000;

  /** @param {number} ms */
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

  /** @param {string} text */
  const tidy = (text) => text.replace(/\s+/g, " ").trim();

  /** @param {Element} element */
  const rootOf = (element) => /** @type {Document | ShadowRoot} */ (element.getRootNode());

  /** @param {Element} element A hidden input is used through its label, or through the box that is drawn for it. */
  const withLabels = (element) => {
    if (!(element instanceof HTMLInputElement)) return [element];
    const isUnseen = element.offsetWidth <= 4 || getComputedStyle(element).opacity === "0";
    const box =
      isUnseen && element.parentElement?.querySelectorAll(CONTROLS).length === 1 ? [element.parentElement] : [];
    return [element, ...(element.labels ?? []), ...box.filter((parent) => parent.clientHeight < 100)];
  };

  /** @param {Element} element */
  const isShown = (element) =>
    element.checkVisibility({ visibilityProperty: true }) || getComputedStyle(element).display === "contents";

  /** @param {Element} element */
  const boxesOf = (element) => {
    const contents = new Range();
    contents.selectNodeContents(element);
    return [...element.getClientRects(), ...[...contents.getClientRects()].slice(0, 4)];
  };

  /** @param {Element} element Names what a person would see there, which is the whole banner and not a word of it. */
  const describe = (element) => {
    let whole = element;
    while (whole.parentElement && !["fixed", "sticky", "absolute"].includes(getComputedStyle(whole).position)) {
      whole = whole.parentElement;
    }
    const named = whole.parentElement ? whole : element;
    return `<${named.localName}> ${tidy(named instanceof HTMLElement ? named.innerText : "").slice(0, 120)}`;
  };

  /**
   * @param {Element} element
   * @returns {Aim} A point at which a click reaches the element, and if it can be helped, no control within it.
   */
  const findPoint = (element) => {
    const root = rootOf(element);
    /** @type {Aim} */
    const found = {};
    for (const box of boxesOf(element)) {
      const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
      const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
      if (width < 2 || height < 2) continue;
      for (const point of FRACTIONS.flatMap((y) =>
        FRACTIONS.map((x) => ({ x: left + width * x, y: top + height * y })),
      )) {
        const hit = root.elementFromPoint(point.x, point.y);
        // What is slotted into the element belongs to the tree outside.
        const isSlotted = root instanceof ShadowRoot && root.host.contains(hit);
        const control = hit?.closest(CONTROLS);
        if (!element.contains(hit) && !isSlotted) found.cover ??= hit ? describe(hit) : undefined;
        else if (control && control !== element && element.contains(control)) found.point ??= point;
        else return { point };
      }
    }
    return found;
  };

  /** @param {Element} element */
  const findPointWithLabels = (element) => {
    const aims = withLabels(element).filter(isShown).map(findPoint);
    return aims.find((aim) => aim.point) ?? aims.find((aim) => aim.cover) ?? {};
  };

  /** @param {Element} element */
  const kindOf = (element) => {
    if (element instanceof HTMLSelectElement) return element.multiple || element.size > 1 ? "listbox" : "dropdown";
    if (element instanceof HTMLTextAreaElement) return "lines";
    if (element instanceof HTMLInputElement && PICKED_TYPES.includes(element.type)) return "picked";
    if (element instanceof HTMLInputElement && element.type === "file") return "file";
    if (element instanceof HTMLInputElement && !UNTYPED_TYPES.includes(element.type))
      return element.maxLength === 1 ? "box" : "line";
    return element instanceof HTMLElement && element.isContentEditable ? "lines" : "other";
  };

  /** @param {Element} element */
  const checkedOf = (element) => {
    if (element instanceof HTMLOptionElement) return element.selected;
    if (element instanceof HTMLInputElement && ["checkbox", "radio"].includes(element.type)) return element.checked;
    const state = element.ariaChecked ?? element.ariaPressed ?? element.ariaSelected;
    return state === null ? null : state === "true";
  };

  /** @param {Element} element */
  const announceChange = (element) => {
    for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  };

  /** @param {HTMLInputElement} field */
  const complaintOf = (field) => {
    const name = tidy(field.labels?.[0]?.textContent ?? field.ariaLabel ?? (field.placeholder || field.name));
    return `${name}: ${secretFields.isSecret(field) && field.value ? "not valid" : field.validationMessage}`;
  };

  /** @param {string[]} types */
  const nextEvent = (types, signal = AbortSignal.timeout(LISTEN_MS)) =>
    /** @type {Promise<Event>} */ (
      new Promise((resolve) => {
        for (const type of types) addEventListener(type, resolve, { capture: true, once: true, signal });
      })
    );

  /** Resolves once input that has reached the page has been dealt with and drawn. */
  const drawn = async () => {
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
  };

  /** A picture or a frame that never comes is not waited for long. */
  const loaded = async () => {
    if (document.readyState === "loading") await nextEvent(["DOMContentLoaded"], AbortSignal.timeout(PARSE_MS));
    const deadline = performance.now() + LOAD_MS;
    while (document.readyState !== "complete" && performance.now() < deadline) await pause(5);
  };

  return {
    isSecret: secretFields.isSecret,

    /** @param {Element} element */
    inspect: (element) => ({
      kind: kindOf(element),
      isConnected: element.isConnected,
      isDisabled: element.matches(":disabled, [aria-disabled=true]"),
      isReadOnly: element.matches("input[readonly], textarea[readonly]"),
      isChecked: checkedOf(element),
      isMultiple: element.matches("select[multiple]"),
      isRadio: element.matches("input[type=radio], [role=radio]"),
    }),

    /**
     * @param {Element} element
     * @param {number} failures Each one tries another place in the viewport, since a bar may be fixed to either edge.
     */
    aim(element, failures) {
      const aim = failures === 0 ? findPointWithLabels(element) : {};
      if (aim.point) return aim;
      const block = /** @type {const} */ (["center", "center", "end", "start"])[failures % 4];
      const inline = failures === 0 ? "nearest" : block;
      withLabels(element).find(isShown)?.scrollIntoView({ block, inline, behavior: "instant" });
      return findPointWithLabels(element);
    },

    /**
     * @param {HTMLElement} frame
     * @param {Point} inner
     * @returns {Aim} The same point in the document that has the frame.
     */
    leaveFrame(frame, inner) {
      const [box, style] = [frame.getBoundingClientRect(), getComputedStyle(frame)];
      const x =
        box.left + ((frame.clientLeft + parseFloat(style.paddingLeft) + inner.x) * box.width) / frame.offsetWidth;
      const y =
        box.top + ((frame.clientTop + parseFloat(style.paddingTop) + inner.y) * box.height) / frame.offsetHeight;
      const hit = rootOf(frame).elementFromPoint(x, y);
      return hit === frame ? { point: { x, y } } : { cover: hit ? describe(hit) : undefined };
    },

    /**
     * No API tells where the viewport is, so this takes the window's borders to be alike and its bars to be on top.
     * @param {unknown} _
     * @param {number} screenWidth in the screen's own pixels
     */
    viewport(_, screenWidth) {
      const unit = screenWidth / screen.width;
      const border = (outerWidth * unit - innerWidth * devicePixelRatio) / 2;
      const y = (screenY + outerHeight) * unit - innerHeight * devicePixelRatio - border;
      return { origin: { x: screenX * unit + border, y }, zoom: devicePixelRatio };
    },

    /** @param {Element} element A bare `:hover` matches only links in a document with no doctype. */
    isHovered: (element) => withLabels(element).some((part) => part.matches(":is(:hover)")),

    expectMove: () => ({
      outcome: nextEvent(["pointermove"]).then((event) => {
        const { clientX, clientY } = /** @type {PointerEvent} */ (event);
        return { x: clientX, y: clientY };
      }),
    }),

    /** Its outcome is the browser's complaint about a form, if the input has tried to send one that is not valid. */
    expectInput() {
      // A document that can run no scripts raises no events.
      if (matchMedia("(scripting: none)").matches) return { outcome: Promise.resolve("") };
      const done = new AbortController();
      const signal = AbortSignal.any([done.signal, AbortSignal.timeout(LISTEN_MS)]);
      /** @type {HTMLInputElement | null} */
      let invalid = null;
      let submits = false;
      nextEvent(["invalid"], signal).then(({ target }) => {
        invalid = /** @type {HTMLInputElement} */ (target);
      });
      // A script's own check raises the same event.
      nextEvent(["click", "keydown"], signal).then((event) => {
        const path = event.composedPath();
        submits =
          event instanceof KeyboardEvent
            ? ["Enter", " "].includes(event.key)
            : path.some((part) => "form" in part && "type" in part && ["submit", "image"].includes(String(part.type)));
      });
      const [down, up] = [nextEvent(["pointerdown", "keydown"], signal), nextEvent(["pointerup", "keyup"], signal)];
      // A menu that opens takes the release.
      const outcome = Promise.race([up, down.then(() => pause(1000))]).then(async () => {
        await pause(0);
        done.abort();
        return invalid && submits && !invalid.form?.noValidate ? complaintOf(invalid) : "";
      });
      return { outcome };
    },

    /** @param {{outcome: Promise<unknown>}} expectation */
    outcome: (expectation) => expectation.outcome,

    drawn,

    hasFocus: () => document.hasFocus(),

    /** Tells what would get a typed text. */
    async keyboard() {
      await drawn();
      let active = document.activeElement;
      while (active?.shadowRoot?.activeElement) active = active.shadowRoot.activeElement;
      if (!document.hasFocus()) return "browser";
      const takesNone = active?.matches(":is(body, a, button, summary, input, textarea):not(:read-write)");
      return active && takesNone && kindOf(active) !== "picked" ? "no_field" : "field";
    },

    /**
     * @param {HTMLElement} element
     * @param {boolean} selectsText
     */
    focus(element, selectsText) {
      element.focus({ preventScroll: true });
      element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
      if (selectsText && (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement))
        element.select();
      else if (selectsText) getSelection()?.selectAllChildren(element);
      return element.contains(rootOf(element).activeElement);
    },

    /**
     * @param {HTMLElement} field
     * @param {string} text
     */
    compare(field, text) {
      if (!field.isConnected) return "removed";
      const boxes = [...rootOf(field).querySelectorAll("input")].filter((box) => box.maxLength === 1);
      const first = field instanceof HTMLInputElement ? boxes.indexOf(field) : -1;
      const code = boxes.slice(first, first + Math.max(text.length, 1)).map((box) => box.value);
      const value = tidy(first >= 0 ? code.join("") : "value" in field ? String(field.value) : field.innerText);
      if (value === tidy(text)) return "same";
      if (value === "") return "empty";
      return value.endsWith(tidy(text)) ? "appended" : "other";
    },

    /** @param {Element} element one in the same tree */
    selectFocused(element) {
      const { activeElement } = rootOf(element);
      if (activeElement instanceof HTMLInputElement) activeElement.select();
    },

    /**
     * @param {HTMLInputElement} field
     * @param {string} text
     * @returns {string} The field's type, if the text is not a value of it.
     */
    pick(field, text) {
      const before = field.value;
      field.value = text;
      const isTaken =
        field.type === "range" ? +field.value === +text : field.value.toLowerCase() === text.toLowerCase();
      if (isTaken) announceChange(field);
      else field.value = before;
      return isTaken ? "" : field.type;
    },

    /**
     * @param {HTMLSelectElement} list
     * @param {string} name a label, else a value, else a label in any case
     * @returns {HTMLOptionElement | undefined}
     */
    option(list, name) {
      const options = [...list.options].filter((option) => !option.hidden);
      return (
        options.find((option) => tidy(option.label) === tidy(name)) ??
        options.find((option) => option.value === name) ??
        options.find((option) => tidy(option.label).toLowerCase() === tidy(name).toLowerCase())
      );
    },

    /**
     * @param {HTMLSelectElement} list
     * @param {string} name Labels that have its first letters come first.
     */
    labels(list, name) {
      const isLike = (/** @type {string} */ label) => +label.toLowerCase().includes(name.slice(0, 3).toLowerCase());
      const labels = [...list.options].map((option) => tidy(option.label).slice(0, 80));
      return labels.sort((one, other) => isLike(other) - isLike(one)).slice(0, 30);
    },

    /** @param {HTMLOptionElement} option The Down key then chooses it, with the events that a person's choice has. */
    stepBefore(option) {
      const list = option.closest("select");
      if (list) list.selectedIndex = option.index - 1;
    },

    /** @param {HTMLOptionElement} option For a list that the page keeps the Down key from. */
    insist(option) {
      if (option.selected) return;
      option.selected = true;
      announceChange(option.closest("select") ?? option);
    },

    /** @param {Element} element */
    show(element) {
      withLabels(element).find(isShown)?.scrollIntoView({ block: "center", behavior: "instant" });
    },

    /**
     * @param {unknown} start an element in the box to scroll, else the one in the middle of the viewport is taken
     * @param {"top" | "bottom"} end
     */
    scrollToEnd(start, end) {
      const page = document.scrollingElement;
      const scrolls = (/** @type {Element} */ box) =>
        box.scrollHeight > box.clientHeight && (box === page || /auto|scroll/.test(getComputedStyle(box).overflowY));
      const middle = page && scrolls(page) ? page : document.elementFromPoint(innerWidth / 2, innerHeight / 2);
      let box = start instanceof Element ? start : middle;
      while (box && !scrolls(box)) box = box.parentElement;
      (box ?? page)?.scrollTo({ top: end === "top" ? 0 : (box ?? page)?.scrollHeight, behavior: "instant" });
    },

    loaded,

    /** Resolves once the document has loaded and has stopped changing, or has had its time for that. */
    async settled() {
      await loaded();
      const begun = performance.now();
      let last = begun;
      const observer = new MutationObserver(() => {
        last = performance.now();
      });
      observer.observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
      while (performance.now() < Math.min(last + QUIET_MS, begun + CHANGES_MS)) await pause(20);
      observer.disconnect();
    },

    about() {
      const [navigation] = /** @type {{responseStatus?: number}[]} */ (performance.getEntriesByType("navigation"));
      return {
        status: navigation?.responseStatus ?? 0,
        type: document.contentType,
        isLoading: document.readyState === "loading",
        isEmpty: !document.body?.hasChildNodes(),
      };
    },
  };
})();
