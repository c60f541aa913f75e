// The tab for the first set-up: Hermes's home, the identity in OpenViking, and the MCP servers.

import { sentence } from "../condition.js";
import { button, element } from "../dom.js";
import { words } from "../words/index.js";
import { attempt, badge, note, quiet, section, table } from "./parts.js";

/** @import { Session } from "./types.js" */

/**
 * @param {Session} session
 * @returns {HTMLElement[]}
 */
export function connection(session) {
  const servers = mcp(session);
  return [home(session, servers.refresh), viking(session), servers.root];
}

/**
 * @param {string} label
 * @param {Partial<HTMLInputElement>} properties
 * @returns {HTMLElement}
 */
function field(label, properties) {
  const input = element("input", { autocomplete: "off", spellcheck: false, autocapitalize: "off", ...properties });
  return element("label", { className: "field" }, label, input);
}

/**
 * A form whose values can be tested before they are saved.
 * @param {HTMLElement[]} fields
 * @param {(values: Record<string, string>, save: boolean) => Promise<string>} submit
 * @returns {HTMLFormElement}
 */
function testedForm(fields, submit) {
  const outcome = note();
  const values = () => Object.fromEntries([...form.querySelectorAll("input")].map(({ name, value }) => [name, value]));
  const test = button(words.dsh.test, () => attempt(outcome, () => submit(values(), false)));
  const actions = element(
    "div",
    { className: "row" },
    test,
    element("button", { className: "primary" }, words.dsh.save),
  );
  const form = element("form", {}, element("div", { className: "fields" }, ...fields), actions, outcome);
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(outcome, () => submit(values(), true));
  };
  return form;
}

/**
 * @param {Session} session
 * @param {() => void} onsaved
 * @returns {HTMLElement}
 */
function home({ status, call }, onsaved) {
  const path = field(words.dsh.folder, { name: "path", value: status.hermes_home ?? "", required: true });
  const form = testedForm([path], async (values, save) => {
    const { text } = await call("home", { ...values, save });
    if (save) onsaved();
    return save ? `${words.dsh.saved} ${text}` : text;
  });
  /** @type {(found: string) => HTMLElement} */
  const choice = (found) => button(found, () => Object.assign(path.querySelector("input") ?? {}, { value: found }));
  const found = status.detected_homes.length > 0 ? words.dsh.detected : words.dsh.noneDetected;
  return section(
    words.dsh.hermesHome,
    element("p", { className: "row quiet paths" }, found, ...status.detected_homes.map(choice)),
    form,
  );
}

/**
 * @param {Session} session
 * @returns {HTMLElement}
 */
function viking({ status, call }) {
  const usual = { endpoint: "http://127.0.0.1:1933", account: "", user: "", agent: "hermes" };
  const fields = /** @type {(keyof usual)[]} */ (Object.keys(usual)).map((name) =>
    field(words.dsh.identity[name], {
      name,
      value: status.viking[name],
      placeholder: status.hermes_viking[name] || usual[name],
    }),
  );
  const key = field(words.dsh.identity.key, {
    name: "key",
    type: "password",
    placeholder: status.has_viking_key ? words.dsh.keyKept : "",
  });
  const form = testedForm([...fields, key], async ({ key, ...identity }, save) => {
    const { text } = await call(save ? "viking.save" : "viking.test", { ...identity, api_key: key || null });
    return text ?? words.dsh.saved;
  });
  return section("OpenViking", quiet(words.dsh.vikingDetail), form);
}

/**
 * @param {Session} session
 * @returns {{root: HTMLElement, refresh: () => Promise<unknown>}}
 */
function mcp({ call }) {
  const [list, outcome] = [element("div", {}), note()];
  const load = async () => {
    /** @type {{servers: {name: string, state: keyof words["dsh"]["serverStates"], detail: string | null}[]}} */
    const { servers } = await call("mcp");
    const rows = servers.map(({ name, state, detail }) => [
      element("strong", {}, name),
      badge(words.dsh.serverStates[state], state === "synced" ? "good" : state === "skipped" ? "quiet" : "fair"),
      quiet(detail ? sentence(detail) : ""),
    ]);
    list.replaceChildren(rows.length > 0 ? table(rows) : quiet(words.dsh.noServers));
  };
  /** @type {(method: string) => () => Promise<unknown>} */
  const change = (method) => () =>
    attempt(outcome, async () => {
      const { steps } = await call(method);
      await load();
      return steps.length > 0 ? words.dsh.restart : words.dsh.unchanged;
    });
  const refresh = () => attempt(outcome, load);
  refresh();
  const actions = [
    button(words.dsh.clear, change("mcp.clear")),
    button(words.dsh.sync, change("mcp.sync"), { primary: true }),
  ];
  return { root: section(words.dsh.servers, list, element("div", { className: "row" }, ...actions), outcome), refresh };
}
