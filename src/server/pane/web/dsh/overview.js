// The first tab: the bundle, the switches, the memory's use, and the files that are read.

import { button, element } from "../dom.js";
import { language, words } from "../words/index.js";
import { attempt, badge, note, quiet, section, table, toggle } from "./parts.js";

/** @import { Origin, Session, Status, Store } from "./types.js" */

/** @type {Origin[]} */
const ORIGINS = ["dsh", "hermes", "hermes?"];

/**
 * @param {Session} session
 * @returns {HTMLElement[]}
 */
export function overview(session) {
  const { status, call } = session;
  const switches = status.capabilities.map(({ name, enabled, problem }) => {
    const [title = name, about = ""] = words.dsh.capabilities[name];
    return toggle({ name: title, about, checked: enabled, problem }, async (isOn) => {
      await call("switch", { capability: name, enabled: isOn });
      return name === "mcp" && words.dsh.restart;
    });
  });
  return [
    bundle(session),
    section(words.dsh.whatItGets, element("ul", { className: "switches" }, ...switches)),
    ...(status.memory.length > 0 ? [section(words.dsh.memoryUse, ...status.memory.map(usage))] : []),
    section(words.dsh.filesRead, table(status.files.map(file))),
  ];
}

/**
 * @param {Session} session
 * @returns {HTMLElement}
 */
function bundle({ status, call, href }) {
  const outcome = note();
  const state = element(
    "span",
    {},
    status.installed ? badge(words.dsh.installed, "good") : badge(words.dsh.notInstalled, "fair"),
  );
  const install = () =>
    attempt(outcome, async () => {
      const { notes } = await call("install");
      state.replaceChildren(badge(words.dsh.installed, "good"));
      return [...notes, words.dsh.restart].join("\n");
    });
  const others = status.dsh_profiles.filter((name) => name !== status.dsh_profile);
  return section(
    words.dsh.profile(status.dsh_profile),
    element(
      "div",
      { className: "row" },
      state,
      ...(status.installed ? [] : [button(words.dsh.install, install, { primary: true })]),
    ),
    outcome,
    note(status.problem),
    !!status.problem && element("a", { href: href("dsh", "connection") }, words.dsh.chooseHome),
    others.length > 0 &&
      element(
        "p",
        { className: "row quiet" },
        words.dsh.otherProfiles,
        ...others.map((name) => element("a", { href: href("dsh_profile", name) }, name)),
      ),
  );
}

/**
 * @param {Store} store
 * @returns {HTMLElement}
 */
function usage({ file, used, budget, entries }) {
  const bar = element("div", { className: "meter", ariaHidden: "true" });
  const legend = element("p", { className: "row quiet" });
  const total = entries.reduce((sum, { text }) => sum + text.length, 0);
  ORIGINS.forEach((origin, index) => {
    const own = entries.filter((entry) => entry.origin === origin);
    const share = own.reduce((sum, { text }) => sum + text.length, 0) / (total || 1);
    const part = element("span", { className: `origin-${index}` });
    part.style.width = `${(100 * share * used) / Math.max(used, budget, 1)}%`;
    bar.append(part);
    legend.append(
      element("span", { className: `chip origin-${index}` }, `${words.dsh.origins[origin]}: ${own.length}`),
    );
  });
  const figures = element("span", { className: used > budget ? "bad" : "quiet" }, words.dsh.used(used, budget));
  return element(
    "div",
    { className: "usage" },
    element("strong", {}, file.split("/").at(-1) ?? file),
    figures,
    bar,
    legend,
  );
}

/**
 * @param {Status["files"][number]} source
 * @returns {(Node | string)[]}
 */
function file({ path, size, modified }) {
  const when =
    modified && new Date(modified * 1000).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
  return [element("code", {}, path), quiet(size === null ? words.dsh.absent : `${words.dsh.bytes(size)} · ${when}`)];
}
