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
 * @property {{current_image: string, target_image: string} | null} image_switch
 * @property {string | null} blocker
 * @property {{cause: string, detail: string} | null} last_stop
 * @property {{reason: string} | null} needs_you
 * @property {Lease} lease
 */

/** @typedef {Status & {ticket: string, viewer_id: string, viewer_hash: string}} Observation */

/**
 * @typedef {object} Needs
 * @property {string[]} missing
 * @property {string | null} command
 * @property {string[]} advice
 */

/**
 * The part of noVNC's RFB class that the pane uses.
 * @typedef {EventTarget & {
 *   viewOnly: boolean, scaleViewport: boolean, qualityLevel: number, background: string,
 *   focus(): void, disconnect(): void, clipboardPasteFrom(text: string): void,
 *   sendKey(keysym: number, code: string, down?: boolean): void,
 * }} Rfb
 */

export {};
