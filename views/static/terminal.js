// Brings a terminal's card to life when it first comes into view. Until then nothing
// else of it is loaded.

const inView = new IntersectionObserver(async (entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting || !(target instanceof TerminalElement)) continue;
    inView.unobserve(target);
    const { Card } = await import("./terminal-card.js");
    target.card ??= new Card(target);
  }
});

class TerminalElement extends HTMLElement {
  /** @type {import("./terminal-card.js").Card | undefined} */
  card;

  connectedCallback() {
    inView.observe(this);
  }

  disconnectedCallback() {
    // A message that only moves is back by then.
    queueMicrotask(() => {
      if (this.isConnected) return;
      inView.unobserve(this);
      this.card?.close();
      this.card = undefined;
    });
  }
}

customElements.define("clark-terminal", TerminalElement);

export {};
