// The shapes that the server sends. docs/protocol.md describes them. Only the type checker reads this file.

/**
 * @typedef {object} Lease
 * @property {"agent" | "human"} holder
 * @property {string | null} viewer_hash
 * @property {string} reason
 * @property {number} epoch
 */

/**
 * @typedef {object} Status
 * @property {string} profile
 * @property {string} profile_key
 * @property {boolean} installed
 * @property {boolean} running
 * @property {"starting" | "running" | "recovering" | "stopping" | "stopped" | "unreachable"} state
 * @property {string} placement
 * @property {"bubblewrap" | "landlock" | "sandbox" | "none" | null} confinement
 * @property {{current_image: string, target_image: string} | null} image_switch
 * @property {string | null} blocker
 * @property {"memory" | "placement" | "sandbox" | "config" | null} blocker_kind
 * @property {{cause: string, detail: string} | null} last_stop
 * @property {{reason: string} | null} needs_you
 * @property {Lease} lease
 */

/**
 * @typedef {{owner: "program"} | {owner: "unguarded"} | {owner: "plain_browser"} | BrowserKeyboard} Keyboard
 * @typedef {"reload" | "keep_page" | "leave_secrets" | "plain_browser"} Choice
 */

/**
 * @typedef {object} BrowserKeyboard
 * @property {"browser"} owner
 * @property {string | null} origin
 * @property {boolean} is_exposed
 * @property {string | null} asks
 * @property {boolean} has_unsent_secret
 */

/** @typedef {Status & {ticket: string, viewer_id: string, viewer_hash: string}} Observation */

/**
 * @typedef {object} Needs
 * @property {string[]} missing
 * @property {string | null} command
 * @property {string[]} advice
 */

/**
 * @typedef {object} Roster
 * @property {{profile: string, profile_key: string, display_name: string}[]} bots
 * @property {"control" | "watch" | null} link
 * @property {boolean} has_chat
 * @property {boolean} has_dsh
 */

/**
 * @typedef {{kind: "user", text: string}
 *   | {kind: "text", text: string}
 *   | {kind: "tool", name: string, context: string, arguments: string | null, result: string | null,
 *      status: "running" | "done" | "failed"}
 *   | {kind: "notice", level: "interrupted" | "error" | "info", text: string}} Block
 */

/** @typedef {{text: string, choices: string[], multi_select: boolean}} Question */

/**
 * @typedef {{id: string, kind: "approval", command: string, description: string, choices: string[], doubtful: boolean}
 *   | {id: string, kind: "questions", questions: Question[]}} Prompt
 */

/**
 * @typedef {object} ChatState
 * @property {"open" | "reconnecting" | "displaced"} connection
 * @property {string | null} trouble
 * @property {boolean} running
 * @property {string | null} model
 * @property {string[]} queued
 * @property {Prompt[]} prompts
 */

/**
 * @typedef {{change: "reset", blocks: Block[]}
 *   | {change: "block", index: number, block: Block}
 *   | {change: "text", index: number, text: string}
 *   | {change: "state", state: ChatState}} Update
 */

/** @typedef {"close" | {open: string} | {link: string} | {count: number} | {text: string}} MarkdownStep */

/**
 * The part of noVNC's RFB class that the pane uses.
 * @typedef {EventTarget & {
 *   viewOnly: boolean, scaleViewport: boolean, qualityLevel: number, background: string,
 *   focus(options: FocusOptions): void, disconnect(): void, clipboardPasteFrom(text: string): void,
 *   sendKey(keysym: number, code: string, down?: boolean): void,
 * }} Rfb
 */

export {};
