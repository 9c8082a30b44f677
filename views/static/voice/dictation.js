// Turns speech into text in the composer's box. What is sent from there is an ordinary message.

import { confirmed, report } from "../actions.js";
import { call, request } from "../api.js";
import { write } from "../composer.js";
import { announce, find, meta, on, t } from "../dom.js";
import { keep, kept } from "../storage.js";
import { failure } from "./failure.js";
import { stopReading } from "./reading.js";
import { canRecognise, recognise } from "./recognition.js";
import { record } from "./recording.js";

/**
 * What a way of listening is given.
 * @typedef {object} Listening
 * @property {AbortSignal} ended The person has finished, or given up.
 * @property {() => void} began The microphone is open.
 * @property {() => void} heard There was a sound.
 */

const longest = 5 * 60 * 1000;
const longestSilence = 10_000;

const form = find("#composer", HTMLFormElement);
const prompt = find("#prompt", HTMLTextAreaElement);
const bar = find("#dictation", HTMLElement);
const consentKey = `browser-dictation/${meta("user")}`;

/** @type {Dictation | undefined} */
let current;

/** @param {"" | "opening" | "listening" | "transcribing" | "failed"} state */
function show(state) {
  if (bar.contains(document.activeElement)) prompt.focus();
  const text = state && t(`script.voice.${state}`);
  bar.hidden = !state;
  bar.dataset.state = state;
  bar.removeAttribute("data-heard");
  find("span", HTMLElement, bar).textContent = text;
  find("#dictate", HTMLElement).ariaPressed = String(state === "opening" || state === "listening");
  announce(text);
}

/** Asks once before the browser listens, since it may send the sound to its maker. */
async function browserMayListen() {
  if (!canRecognise) throw failure("unsupported");
  if (kept("localStorage", consentKey)) return true;
  show("");
  const agreed = await confirmed(t("script.voice.browserQuestion"), t("script.voice.useBrowser"), { harmless: true });
  if (agreed) show("opening");
  keep("localStorage", consentKey, agreed || null);
  return agreed;
}

class Dictation {
  #ended = new AbortController();
  #cancelled = new AbortController();
  /** @type {Blob | undefined} Kept until it is transcribed, so that a failure loses nothing. */
  #recording;
  #sends = false;
  #cutShort = false;

  /** @param {boolean} [sends] Whether the words go at once, or wait in the box. */
  finish(sends = false) {
    this.#sends ||= sends;
    this.#ended.abort();
  }

  cancel() {
    this.#cancelled.abort();
    this.#ended.abort();
    current = undefined;
    report(form);
    show("");
  }

  async run() {
    report(form);
    try {
      const words = await (this.#recording ? this.#transcribe() : this.#listen());
      if (current !== this) return;
      this.#recording = undefined;
      if (!words) throw failure("silence");
      this.cancel();
      write(prompt.value.trim() ? `${prompt.value.replace(/ $/, "")} ${words}` : words);
      prompt.focus();
      if (this.#cutShort) report(form, failure("tooLong"));
      else if (this.#sends) form.requestSubmit();
    } catch (error) {
      if (current !== this) return;
      if (this.#recording) show("failed");
      else this.cancel();
      report(form, error);
    }
  }

  async #listen() {
    show("opening");
    const { transcription } = await call("GET", "/voice");
    if (!transcription && !(await browserMayListen())) this.cancel();
    const ended = this.#ended.signal;
    if (ended.aborted) return "";
    let silence = 0;
    let limit = 0;
    /** @type {Listening} */
    const listening = {
      ended,
      began: () => {
        if (ended.aborted) return;
        show("listening");
        silence = setTimeout(() => this.finish(), longestSilence);
        limit = setTimeout(() => {
          this.#cutShort = true;
          this.finish();
        }, longest);
      },
      heard: () => {
        clearTimeout(silence);
        bar.toggleAttribute("data-heard", true);
      },
    };
    try {
      if (!transcription) return await recognise(listening);
      this.#recording = await record(listening);
    } finally {
      clearTimeout(silence);
      clearTimeout(limit);
    }
    return this.#recording && current === this ? this.#transcribe() : "";
  }

  /** @returns {Promise<string>} */
  async #transcribe() {
    show("transcribing");
    const { signal } = this.#cancelled;
    const response = await request("/voice/transcriptions", { method: "POST", body: this.#recording, signal });
    return (await response.json()).text;
  }
}

/** Begins to listen, or ends that. */
export function dictate() {
  if (current && bar.dataset.state !== "failed") return current.finish();
  stopReading();
  prompt.focus();
  current = new Dictation();
  current.run();
}

on("click", "[data-dictation=finish]", () => current?.finish());
on("click", "[data-dictation=cancel]", () => current?.cancel());
on("click", "[data-dictation=retry]", () => current?.run());

on("keydown", "#composer", (_, event) => event.key === "Escape" && current?.cancel());

// Sending while Clark listens waits for the words.
document.addEventListener(
  "submit",
  (event) => {
    if (event.target !== form || !current || bar.dataset.state === "failed") return;
    event.preventDefault();
    event.stopPropagation();
    current.finish(true);
  },
  { capture: true },
);
