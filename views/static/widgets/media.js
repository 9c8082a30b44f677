// Players, which save where they stand and never start by themselves, and the arrow keys of a carousel.

import { find, on } from "../dom.js";
import { emit } from "./host.js";
import { isShortcut } from "./roving.js";

const savePause = 3000;

class Player extends HTMLElement {
  #media = find("audio, video", HTMLMediaElement, this);
  #savedAt = 0;
  /** The browser seeks to the saved position as it loads, which is nothing to save. */
  #touched = false;
  /** @type {BroadcastChannel | undefined} Joins its copies: the pinned one, and those in other tabs. */
  #copies;

  constructor() {
    super();
    const media = this.#media;
    media.currentTime = Number(this.dataset.position);
    media.addEventListener("play", () => {
      this.#touched = true;
      this.querySelector("[data-resumes]")?.remove();
    });
    for (const type of ["play", "pause", "seeked", "ended"]) media.addEventListener(type, () => this.save());
    media.addEventListener("timeupdate", () => {
      if (!media.paused && performance.now() - this.#savedAt >= savePause) this.save();
    });
    media.addEventListener("error", () => {
      const failure = find("[data-failure]", HTMLElement, this);
      failure.textContent = failure.dataset.failure ?? "";
    });
  }

  connectedCallback() {
    const instance = this.closest("clark-widget")?.getAttribute("data-instance");
    this.#copies = new BroadcastChannel(`clark/player/${instance}/${this.#media.src}`);
    this.#copies.addEventListener("message", ({ data: position }) => {
      if (!this.#media.paused) return;
      this.#touched = false;
      this.#media.currentTime = position;
      this.querySelector("[data-resumes]")?.remove();
    });
  }

  disconnectedCallback() {
    this.#copies?.close();
  }

  save() {
    if (!this.#touched || !this.isConnected) return;
    const { ended, paused, currentTime, duration } = this.#media;
    const status = ended ? "ended" : paused ? "paused" : "playing";
    this.#savedAt = performance.now();
    const playback = { status, position: currentTime, duration: Number.isFinite(duration) ? duration : 0 };
    this.#copies?.postMessage(ended ? 0 : currentTime);
    emit(this, "media.view", playback, { light: true });
  }

  leave() {
    if (this.#media.paused) return;
    this.#media.pause();
    this.save();
  }
}

customElements.define("clark-player", Player);

window.addEventListener("pagehide", () => {
  for (const player of document.querySelectorAll("clark-player")) if (player instanceof Player) player.leave();
});

on("keydown", ".widget-media .paging", (paging, event) => {
  const button = [...paging.querySelectorAll("button")].find(({ dataset }) => dataset.key === event.key);
  if (isShortcut(event) || !button) return;
  event.preventDefault();
  button.focus();
  button.click();
});
