// Loads xterm.js, and fits it to a page whose policy allows no inline style.

/// <reference path="./vendor/xterm-6.0.0/xterm.d.ts" />

/** @typedef {import("@xterm/xterm").Terminal} Terminal */
/** @typedef {import("@xterm/xterm").ITerminalAddon & {proposeDimensions(): {cols: number, rows: number} | undefined}} Fitter */

/** @param {string} path */
const vendored = (path) => import(`./vendor/${path}`);

/** Stands in for a style element: the policy admits a sheet that a script constructs. */
class AdoptedStyle extends HTMLElement {
  #sheet = new CSSStyleSheet();

  /** @override @param {string} rules */
  set textContent(rules) {
    this.#sheet.replaceSync(rules);
  }

  /** @override */
  get textContent() {
    return "";
  }

  connectedCallback() {
    document.adoptedStyleSheets.push(this.#sheet);
  }

  disconnectedCallback() {
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => sheet !== this.#sheet);
  }
}
customElements.define("clark-style", AdoptedStyle);

// xterm.js colours a span through its style attribute, which the policy admits only as a property.
HTMLSpanElement.prototype.setAttribute = function (name, value) {
  if (name === "style") this.style.cssText = value;
  else Element.prototype.setAttribute.call(this, name, value);
};

/** @param {string} name */
function createElement(name) {
  return name === "style" ? new AdoptedStyle() : Document.prototype.createElement.call(document, name);
}

/**
 * Opens a screen in an element, with that element's font and colours.
 * @param {HTMLElement} place
 */
export async function openScreen(place) {
  /** @type {[typeof import("@xterm/xterm"), {FitAddon: new () => Fitter}]} */
  const [{ Terminal }, { FitAddon }] = await Promise.all([
    vendored("xterm-6.0.0/xterm.mjs"),
    vendored("addon-fit-0.11.0/addon-fit.mjs"),
  ]);
  const style = getComputedStyle(place);
  const screen = new Terminal({
    fontFamily: style.fontFamily,
    fontSize: 13,
    lineHeight: 1.15,
    minimumContrastRatio: 4.5,
    scrollback: 5000,
    theme: { background: style.getPropertyValue("--screen"), foreground: style.color },
  });
  const fitter = new FitAddon();
  screen.loadAddon(fitter);
  // It makes its style elements while it opens, and at no other time.
  Object.assign(document, { createElement });
  try {
    screen.open(place);
  } finally {
    Reflect.deleteProperty(document, "createElement");
  }
  return { screen, fitting: () => fitter.proposeDimensions() };
}

/**
 * Returns the lines in view. A wrapped one is whole, so that a credential in it can be recognised.
 * @param {Terminal} screen
 */
export function textInView(screen) {
  const buffer = screen.buffer.active;
  let [first, end] = [buffer.viewportY, buffer.viewportY + screen.rows];
  const wrapped = (/** @type {number} */ row) => row < buffer.length && buffer.getLine(row)?.isWrapped;
  while (first > 0 && wrapped(first)) first--;
  while (wrapped(end)) end++;
  let text = "";
  for (let row = first; row < end; row++) {
    text += (buffer.getLine(row)?.translateToString(true) ?? "") + (wrapped(row + 1) ? "" : "\n");
  }
  return text.trimEnd();
}
