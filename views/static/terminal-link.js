// One card's connection to its terminal. It returns by itself until it is closed.

const longestWait = 15_000;
const pingInterval = 20_000;
// A frame holds 64 KiB, and JSON can spend six bytes on a character.
const keysPerFrame = /[\s\S]{1,8000}/gu;

export class Link {
  /** @type {WebSocket | undefined} */
  #socket;
  #failures = 0;
  #timer = 0;
  #hear;

  /** @param {(frame: any) => void} hear Gets the server's frames, and one of type "lost" for each break. */
  constructor(hear) {
    this.#hear = hear;
  }

  open() {
    this.close();
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/terminal`);
    socket.onclose = () => this.retry();
    socket.onmessage = (event) => {
      const frame = JSON.parse(event.data);
      if (frame.type === "attached") this.#failures = 0;
      // A connection can die without closing, as it does when a laptop sleeps.
      this.#schedule(pingInterval, () => {
        this.send({ type: "ping" });
        this.#schedule(pingInterval, () => this.retry());
      });
      this.#hear(frame);
    };
    this.#socket = socket;
  }

  retry() {
    this.close();
    this.#schedule(Math.min(longestWait, 500 * 2 ** this.#failures++) * (0.5 + Math.random()), () => this.open());
    this.#hear({ type: "lost" });
  }

  close() {
    clearTimeout(this.#timer);
    if (this.#socket) this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket?.close();
    this.#socket = undefined;
  }

  /** @param {{type: string} & Record<string, unknown>} frame Dropped while there is no connection. */
  send(frame) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(frame));
  }

  /** @param {string} keys */
  press(keys) {
    for (const [data] of keys.matchAll(keysPerFrame)) this.send({ type: "input", data });
  }

  /**
   * @param {number} delay
   * @param {() => void} next
   */
  #schedule(delay, next) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(next, delay);
  }
}
