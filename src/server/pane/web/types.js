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
 * @property {"starting" | "running" | "unresponsive" | "recovering" | "stopping" | "stopped" | "unreachable"} state
 * @property {{part: "guest" | "xvnc" | "window_manager" | "chromium" | "tab"} | null} unresponsive
 * @property {string} placement
 * @property {"bubblewrap" | "landlock" | "sandbox" | "none" | null} confinement
 * @property {{current_image: string, target_image: string} | null} image_switch
 * @property {string | null} blocker
 * @property {"memory" | "placement" | "sandbox" | "config" | null} blocker_kind
 * @property {{cause: string, detail: string} | null} last_stop
 * @property {{reason: string, since: number} | null} needs_you
 * @property {boolean} has_agent
 * @property {Lease} lease
 */

/**
 * @typedef {{owner: "program"} | {owner: "unguarded"} | {owner: "plain_browser"} | BrowserKeyboard} Keyboard
 * @typedef {"reload" | "keep_page" | "leave_secrets" | "plain_browser" | "screen_chooser" | "no_file"} Choice
 */

/**
 * @typedef {object} BrowserKeyboard
 * @property {"browser"} owner
 * @property {string | null} origin
 * @property {boolean} is_exposed
 * @property {string | null} asks
 * @property {boolean} has_unsent_secret
 * @property {{origin: string, takes_several: boolean, takes_upload: boolean} | null} wants_file
 * @property {Area | null} [page]
 * @property {Field[]} [fields]
 */

/** @typedef {{x: number, y: number, width: number, height: number}} Area */
/** @typedef {Area & {kind: "text" | "username" | "password" | "code" | "card", mode: string, has_focus: boolean}} Field */

/** @typedef {"no_server" | "this_machine" | "local_network" | "tailnet" | "anywhere"} Reach */
/** @typedef {{id: string, name: string, added: number, last_seen: number}} Device */
/** @typedef {{url: string, code: string, qr: string[], reach: Reach, expires_in: number}} Invitation */
/** @typedef {{attempts: {setting: string, error: string | null}[], reach: Reach}} Trial */

/**
 * @typedef {object} Moment
 * @property {number} at
 * @property {"agent" | "person" | "system"} actor
 * @property {keyof typeof import("./words/en.js").en.timeline.kinds | "type" | "answer"} kind
 * @property {string} [detail]
 * @property {string} [url]
 * @property {number} [length]
 * @property {[number, number]} [point]
 * @property {string} [picture]
 * @property {[number, number]} [screen]
 * @property {string} [viewer_hash]
 * @property {number} [seconds]
 */

/** @typedef {{moments: Moment[], requests: Moment[], is_recording: boolean}} TimelinePage */
/** @typedef {{id: string, name: string, role: "control" | "watch", expires: number}} ListedLink */
/** @typedef {{mcp: string, playwright: string, hermes: string}} Snippets */
/** @typedef {{key: keyof typeof import("./words/en.js").en.manage.keys, value: string | null, default: string}} Setting */
/** @typedef {{folder: string, megabytes: number, links: number, tokens: number, keeps_hermes: boolean}} Losses */

/** @typedef {{name: string, size: number, is_downloading: boolean}} FileInfo */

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
 * @property {boolean} has_devices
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

/** @typedef {"close" | {open: string} | {link: string} | {file: string} | {count: number} | {text: string}} MarkdownStep */

/**
 * The part of noVNC's RFB class that the pane uses.
 * @typedef {EventTarget & {
 *   viewOnly: boolean, scaleViewport: boolean, qualityLevel: number, background: string,
 *   disconnect(): void, clipboardPasteFrom(text: string): void,
 *   sendKey(keysym: number, code: string, down?: boolean): void,
 * }} Rfb
 */

export {};
