// Brings widgets to life. A page without one loads nothing more of them.

const inView = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!(target instanceof WidgetElement)) continue;
      target.near = isIntersecting;
      target.catchUp();
    }
  },
  { rootMargin: "100%" },
);

export class WidgetElement extends HTMLElement {
  /** @type {Promise<import("./widgets/host.js").Host> | undefined} */
  #host;
  near = false;
  /** The version that the server has, or "" if it may have any. */
  latest = this.dataset.version ?? "";

  get host() {
    this.#host ??= import("./widgets/host.js").then(({ start }) => start(this));
    return this.#host;
  }

  connectedCallback() {
    inView.observe(this);
    if (!this.#host) this.host.then(() => this.catchUp());
  }

  disconnectedCallback() {
    inView.unobserve(this);
  }

  /** Draws it again if it is out of date, once it can be seen. */
  async catchUp() {
    if (this.near && this.dataset.instance && this.latest !== this.dataset.version) (await this.host).refresh();
  }
}

/** @param {Record<string, string>} versions Of the widgets on the newest page, and the pinned ones. */
export function followWidgets(versions) {
  for (const widget of document.querySelectorAll("clark-widget")) {
    if (!(widget instanceof WidgetElement)) continue;
    widget.latest = versions[widget.dataset.instance ?? ""] ?? "";
    widget.catchUp();
  }
  document.dispatchEvent(new Event("conversation-changed"));
}

customElements.define("clark-widget", WidgetElement);
