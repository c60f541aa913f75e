// What the server says of DeepSeek Harness.

/** @typedef {keyof typeof import("../words/en.js").en.dsh.capabilities} Capability */
/** @typedef {"dsh" | "hermes" | "hermes?"} Origin */
/** @typedef {{endpoint: string, account: string, user: string, agent: string}} Identity */
/** @typedef {{file: string, used: number, budget: number, entries: {origin: Origin, text: string}[]}} Store */
/** @typedef {{name: string, description: string, category: string, state: string, reason: string | null}} Skill */

/**
 * @typedef {object} Status
 * @property {string} dsh_profile
 * @property {string[]} dsh_profiles
 * @property {boolean} installed
 * @property {string | null} hermes_home
 * @property {string[]} detected_homes
 * @property {string | null} problem
 * @property {{name: Capability, enabled: boolean, problem: string | null}[]} capabilities
 * @property {Store[]} memory
 * @property {{path: string, size: number | null, modified: number | null}[]} files
 * @property {Identity} viking
 * @property {Identity} hermes_viking
 * @property {boolean} has_viking_key
 */

/**
 * What a tab is built from.
 * @typedef {object} Session
 * @property {Status} status
 * @property {(method: string, params?: object) => Promise<any>} call
 * @property {(key: string, value: string) => string} href The address, with one thing changed.
 * @property {() => Promise<void>} reload
 */

export {};
