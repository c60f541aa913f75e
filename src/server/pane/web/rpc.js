// The JSON-RPC connection to the server, which reconnects by itself.

import { Backoff } from "./backoff.js";
import { base64url, openSocket } from "./credentials.js";

const HEARTBEAT_MS = 10_000;

/** The connection ended before the answer came. It is not worth showing: the pane says "Reconnecting". */
export class Disconnected extends Error {}

/**
 * @param {unknown} error
 * @returns {string} What to tell the person, which may be nothing.
 */
export function describe(error) {
  return error instanceof Error && !(error instanceof Disconnected) ? error.message : "";
}

export class Rpc {
  /** @type {"connecting" | "open" | "lost" | "refused"} */
  state = "connecting";

  #token;
  /** @type {WebSocket | null} */
  #socket = null;
  #backoff = new Backoff();
  #nextId = 1;
  #heard = true;
  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
  #calls = new Map();
  #events = new EventTarget();

  /** @param {string | null} token */
  constructor(token) {
    this.#token = token ?? "";
    if (token) this.#connect();
    else this.state = "refused";
    window.setInterval(() => this.#beat(), HEARTBEAT_MS);
    // A phone that comes back from another app has lost its sockets, and should not sit out a long pause.
    const hurry = () => document.hidden || this.#backoff.hurry();
    document.addEventListener("visibilitychange", hurry);
    window.addEventListener("online", hurry);
  }

  /**
   * Listens for a server event, a request from the server, or "state".
   * @param {string} type
   * @param {(payload: any) => void} listener
   * @param {AbortSignal} [signal] ends the listening
   */
  on(type, listener, signal) {
    this.#events.addEventListener(type, (event) => listener(/** @type {CustomEvent} */ (event).detail), { signal });
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  call(method, params = {}) {
    if (this.state !== "open") return Promise.reject(new Disconnected());
    const id = this.#nextId++;
    this.#send({ id, method, params });
    return new Promise((resolve, reject) => this.#calls.set(id, { resolve, reject }));
  }

  /**
   * Answers a request from the server.
   * @param {string} id
   * @param {object} result
   */
  answer(id, result) {
    if (this.state === "open") this.#send({ id, result });
  }

  /** Hangs up for good, since our credential is of no more use. */
  giveUp() {
    if (this.#socket) Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    this.#socket = null;
    this.#enter("refused");
  }

  /** @param {object} frame */
  #send(frame) {
    this.#socket?.send(JSON.stringify({ jsonrpc: "2.0", ...frame }));
  }

  #connect() {
    this.#heard = true;
    this.#socket = openSocket("api/ws", "token", base64url(this.#token));
    this.#socket.onmessage = (message) => this.#receive(JSON.parse(message.data));
    this.#socket.onclose = () => this.#lose();
  }

  /** @param {any} frame */
  #receive({ id, method, params, result, error }) {
    this.#heard = true;
    if (method === "event" && params.type === "gateway.ready") {
      this.#backoff.succeed();
      this.#enter("open");
    } else if (method === "event") {
      this.#emit(params.type, params.payload);
    } else if (method) {
      this.#emit(method, { ...params, id });
    } else {
      if (error) this.#calls.get(id)?.reject(new Error(error.message, { cause: error.data?.code }));
      else this.#calls.get(id)?.resolve(result);
      this.#calls.delete(id);
    }
  }

  /** A network that drops packets closes no socket, so silence is the only sign of it. */
  #beat() {
    if (!this.#socket) return;
    if (!this.#heard) return void this.#lose();
    this.#heard = false;
    this.call("gateway.ping").catch(() => {});
  }

  async #lose() {
    if (this.#socket) Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    this.#socket = null;
    for (const call of this.#calls.values()) call.reject(new Disconnected());
    this.#calls.clear();
    if (this.state === "open") this.#enter("lost");
    else if (await this.#isRefused()) return this.#enter("refused");
    this.#backoff.schedule(() => this.#connect());
  }

  /**
   * A browser hides why a socket was turned away, so this asks again over HTTP.
   * @returns {Promise<boolean>}
   */
  async #isRefused() {
    const headers = { "X-Hermes-Session-Token": String.fromCharCode(...new TextEncoder().encode(this.#token)) };
    const response = await fetch("api/health", { headers, signal: AbortSignal.timeout(HEARTBEAT_MS) }).catch(
      () => null,
    );
    // 429 is what a wrong token gets while too many are being tried.
    return response?.status === 401 || response?.status === 429;
  }

  /** @param {Rpc["state"]} state */
  #enter(state) {
    this.state = state;
    this.#emit("state", state);
  }

  /**
   * @param {string} type
   * @param {unknown} detail
   */
  #emit(type, detail) {
    this.#events.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
