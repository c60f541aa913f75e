// Keeps the holder's input in order. Text that the server types takes time, and real keys travel on another socket.

export class InputQueue {
  /** @type {Promise<unknown> | null} The end of the last step, while any is under way. */
  #end = null;

  /** @returns {boolean} */
  get isBusy() {
    return this.#end !== null;
  }

  /** @param {() => unknown} step It begins once the earlier ones have ended, and must not fail. */
  add(step) {
    const end = Promise.resolve(this.#end ? this.#end.then(step) : step()).then(() => {
      if (this.#end === end) this.#end = null;
    });
    this.#end = end;
  }

  /**
   * Has a key or a click on an RFB socket wait its turn. Whatever follows it waits too, so the stream stays whole.
   * @param {WebSocket} socket
   */
  govern(socket) {
    const send = socket.send.bind(socket);
    let waiting = 0;
    socket.send = (/** @type {Uint8Array} */ bytes) => {
      if (waiting === 0 && !(this.isBusy && isKeyOrClick(bytes))) return send(bytes);
      // noVNC reuses its buffer.
      const copy = bytes.slice();
      waiting++;
      this.add(() => {
        waiting--;
        if (socket.readyState === WebSocket.OPEN) send(copy);
      });
    };
  }
}

/**
 * @param {Uint8Array} message
 * @returns {boolean}
 */
function isKeyOrClick([type, buttons]) {
  const [KEY, POINTER, QEMU_KEY] = [4, 5, 255];
  return type === KEY || type === QEMU_KEY || (type === POINTER && buttons !== 0);
}
