// Carries a widget's events to the server in order, and then draws what the server says.
// A widget's own script calls emit, and hold while the person is in the middle of something.

import { call, drawn, Refusal, request } from "../api.js";
import { morphChildren, parse, t } from "../dom.js";
import { rove } from "./roving.js";
import "./controls.js";

/**
 * @typedef {object} Manner
 * @property {boolean} [strict] Give up if the widget has changed elsewhere, instead of going on from there.
 * @property {boolean} [light] A light write: nothing is drawn again, and no other tab is told.
 */

const tries = 3;
const retryPause = 400;
/** A key that is held down must not go on acting long after it is let go. */
const maxWaiting = 8;

/** @type {WeakMap<Element, Host>} */
const hosts = new WeakMap();
let lastSequence = 0;

/** @param {import("../widgets.js").WidgetElement} element */
export async function start(element) {
  const host = new Host(element);
  hosts.set(element, host);
  await host.loadScripts();
  return host;
}

/** @param {Element} source Anything in a widget. */
export function hostOf(source) {
  const host = hosts.get(source.closest("clark-widget") ?? source);
  if (!host) throw new Error("this is in no widget");
  return host;
}

/** @param {Element} source Anything in a widget. In a composed view, returns the id of its part. */
export function partOf(source) {
  return source.closest("[data-node]")?.getAttribute("data-node") ?? undefined;
}

/**
 * Sends an event, and returns the refusal if there was one, which has been shown.
 * @param {Element} source
 * @param {string} event
 * @param {object} input
 * @param {Manner} [manner]
 */
export function emit(source, event, input, manner = {}) {
  const part = partOf(source);
  const host = hostOf(source);
  const work = () =>
    part ? host.send("state.event", { part, event, payload: input }, manner) : host.send(event, input, manner);
  return host.perform(work, manner.light);
}

/**
 * Keeps a widget from being drawn again, until the function that it returns is called.
 * @param {Element} source
 */
export function hold(source) {
  return hostOf(source).hold();
}

export class Host {
  #element;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #holds = 0;
  #changes = 0;
  #stale = false;
  #fetching = false;
  /** @type {(() => void)[]} */
  #waiting = [];
  /** @type {object[]} What has happened to a sample of the library, which the server does not keep. */
  #sampleEvents = [];

  /** @param {import("../widgets.js").WidgetElement} element */
  constructor(element) {
    this.#element = element;
  }

  get conversationPath() {
    return `/conversations/${this.#element.closest("[data-conversation]")?.getAttribute("data-conversation")}`;
  }

  get instanceId() {
    return this.#element.dataset.instance;
  }

  get path() {
    return `${this.conversationPath}/widgets/${this.instanceId}`;
  }

  async loadScripts() {
    const frames = [...this.#element.querySelectorAll("[data-script]")];
    await Promise.all(frames.map((frame) => import(`./${frame.getAttribute("data-script")}.js`)));
    this.#element.toggleAttribute("data-ready", Boolean(this.#element.querySelector(".widget-card")));
  }

  hold() {
    let held = true;
    this.#holds++;
    this.#changes++;
    this.#showBusy();
    return () => {
      if (held) this.#holds--;
      held = false;
      this.#draw();
    };
  }

  /**
   * Does some work after all earlier work, and returns its refusal if there was one.
   * @param {() => Promise<unknown>} work
   * @param {boolean} [quiet] Its success needs no drawing.
   * @returns {Promise<Refusal | undefined>}
   */
  perform(work, quiet) {
    const release = this.hold();
    this.#report("");
    const done = this.#queue.then(async () => {
      try {
        await work();
        this.#stale ||= !quiet;
        return undefined;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        this.#report(error.message);
        this.#stale ||= !quiet;
        return error;
      } finally {
        release();
      }
    });
    this.#queue = done.catch(console.error);
    return done;
  }

  /**
   * @param {string} event
   * @param {object} input
   * @param {Manner} manner
   */
  async send(event, input, { strict, light }) {
    const { dataset } = this.#element;
    if (dataset.sample) {
      if (light) return;
      await this.#sample([...this.#sampleEvents, { event, payload: input }]);
      this.#sampleEvents.push({ event, payload: input });
      return;
    }
    lastSequence = Math.max(lastSequence + 1, Date.now());
    const invocation = {
      actionBindingId: event,
      expectedBindingDigest: JSON.parse(dataset.digests ?? "{}")[event],
      invocationId: crypto.randomUUID(),
      input,
      ...(light && { variant: "view-state", sequence: lastSequence }),
    };
    for (let attempt = 1; ; attempt++) {
      try {
        const body = { ...invocation, expectedRevision: Number(dataset.revision) };
        const { revision } = await call("POST", `${this.path}/actions?brief=true`, body, light);
        if (!light) dataset.revision = revision;
        return;
      } catch (error) {
        if (!(error instanceof Refusal) || attempt === tries) throw error;
        // The same invocation cannot happen twice, so one without an answer is sent again.
        if (error.code === "OFFLINE") await new Promise((resolve) => setTimeout(resolve, attempt * retryPause));
        else if (error.code !== "REVISION_MISMATCH") throw error;
        else if (strict) throw new Refusal(error.code, t("script.widget.changed"));
        else dataset.revision = (await call("GET", this.path)).revision;
      }
    }
  }

  /**
   * Does something that depends on what is drawn, once that is up to date.
   * @param {() => void} act
   */
  whenDrawn(act) {
    if (!this.#busy) act();
    else if (this.#waiting.length < maxWaiting) this.#waiting.push(act);
  }

  /** Draws it again, because it has changed elsewhere. */
  refresh() {
    this.#stale = true;
    this.#draw();
  }

  /** @param {string} text */
  #report(text) {
    const problem = this.#element.querySelector(".widget-card > .problem");
    if (problem) problem.textContent = text;
  }

  get #busy() {
    return this.#holds > 0 || this.#fetching;
  }

  #showBusy() {
    this.#element.toggleAttribute("data-working", this.#busy);
  }

  /** @param {object[]} events */
  async #sample(events) {
    const address = `/app/parts/widget-samples/${this.#element.dataset.sample}`;
    return (await request(address, { method: "POST", body: JSON.stringify(events) })).text();
  }

  #fetch() {
    const { id, dataset } = this.#element;
    if (dataset.sample) return this.#sample(this.#sampleEvents);
    return drawn(`/app/parts${this.path}?as=${id}&captured=${dataset.captured}`);
  }

  async #draw() {
    while (this.#stale && !this.#busy) {
      const changes = this.#changes;
      this.#stale = false;
      this.#fetching = true;
      this.#showBusy();
      // After a failure, the socket's next word brings it up to date.
      const html = await this.#fetch().catch(() => this.#element.setAttribute("data-version", "unknown"));
      if (changes !== this.#changes) this.#stale = true;
      else if (html) await this.#become(parse(html).firstElementChild);
      this.#fetching = false;
    }
    while (!this.#busy && this.#waiting.length > 0) this.#waiting.shift()?.();
    this.#showBusy();
  }

  /** @param {Element | null} fresh */
  #become(fresh) {
    const element = this.#element;
    const focusedId = element.contains(document.activeElement) && document.activeElement?.id;
    for (const { name, value } of fresh?.attributes ?? []) element.setAttribute(name, value);
    if (fresh) morphChildren(element, fresh);
    element.latest = element.dataset.version ?? "";
    if (focusedId) document.getElementById(focusedId)?.focus({ preventScroll: true });
    if (document.activeElement instanceof HTMLElement) rove(document.activeElement);
    resetFields(element);
    return this.loadScripts();
  }
}

/**
 * Makes fields show what was drawn, which they stop doing once they are touched. What is
 * being typed stays.
 * @param {Element} within
 */
function resetFields(within) {
  for (const option of within.querySelectorAll("option")) option.selected = option.defaultSelected;
  for (const field of [...within.querySelectorAll("input"), ...within.querySelectorAll("textarea")]) {
    if (field instanceof HTMLInputElement && field.matches("[type=checkbox], [type=radio]")) {
      field.checked = field.defaultChecked;
    } else if (field !== document.activeElement) {
      field.value = field.defaultValue;
    }
  }
}
