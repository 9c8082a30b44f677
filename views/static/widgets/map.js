// The keys, drags and selection of a map. Each shows at once, and is then saved.
// data-view and data-selected are its state, whether the person or the server sets them.

import { find, t } from "../dom.js";
import { whenSettled } from "./controls.js";
import { emit, hold } from "./host.js";
import { Picture } from "./map-picture.js";
import { Tiles } from "./map-tiles.js";
import {
  cameraOf,
  clamp,
  height,
  maxZoom,
  onPicture,
  padding,
  shortWay,
  viewOf,
  width,
  worldSize,
} from "./mercator.js";
import { isShortcut } from "./roving.js";

/** @typedef {import("./mercator.js").Camera} Camera */

const savePause = 400;
const slideTime = 180;
const step = 64;
const longStep = 256;
/** A pointer that moves fewer pixels than this has clicked. */
const slop = 4;

const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/**
 * @param {number} degrees
 * @param {string} key
 * @param {string} negativeKey
 */
function compass(degrees, key, negativeKey) {
  const digits = Math.abs(degrees).toLocaleString(document.documentElement.lang, { maximumFractionDigits: 3 });
  return t(degrees < 0 ? negativeKey : key, { Degrees: digits });
}

class MapElement extends HTMLElement {
  static observedAttributes = ["data-view", "data-selected"];

  #stage = find(".map-picture", HTMLElement, this);
  #picture = new Picture(find("svg", SVGSVGElement, this.#stage));
  #tiles = new Tiles(find(".map-tiles", SVGElement, this), find(".map-credit bdi", HTMLElement, this));
  /** Where it is drawn, which trails the camera during a slide. */
  #shown = this.#camera;
  #slide = 0;
  #dragging = false;
  #dragged = false;
  #inView = false;

  #sizes = new ResizeObserver(() => {
    this.#picture.measure();
    this.#draw(this.#shown);
  });
  // A map that nobody sees asks for no tiles.
  #sight = new IntersectionObserver((entries) => {
    this.#inView = entries.at(-1)?.isIntersecting ?? false;
    this.#followTiles();
  });
  #followTiles = () => {
    if (!this.#inView || document.hidden) return;
    this.#tiles.draw(this.#shown);
    this.#tiles.follow();
  };

  constructor() {
    super();
    this.#stage.addEventListener("keydown", (event) => {
      if (isShortcut(event) || !this.#press(event.key, event.shiftKey)) return;
      event.preventDefault();
    });
    this.#stage.addEventListener("pointerdown", (event) => this.#drag(event));
    this.addEventListener("click", (event) => event.target instanceof Element && this.#click(event.target));
  }

  connectedCallback() {
    this.#sizes.observe(this.#stage);
    this.#sight.observe(this.#stage);
    document.addEventListener("conversation-changed", this.#followTiles);
    document.addEventListener("visibilitychange", this.#followTiles);
  }

  disconnectedCallback() {
    this.#sizes.disconnect();
    this.#sight.disconnect();
    document.removeEventListener("conversation-changed", this.#followTiles);
    document.removeEventListener("visibilitychange", this.#followTiles);
  }

  attributeChangedCallback() {
    const [camera, selected] = [this.#camera, this.#selected];
    this.#picture.highlight(selected);
    for (const [i, row] of this.#rows.entries()) find("button", HTMLElement, row).ariaPressed = String(i === selected);
    find('[data-key="+"]', HTMLElement, this).ariaDisabled = String(camera.zoom === maxZoom);
    find('[data-key="-"]', HTMLElement, this).ariaDisabled = String(camera.zoom === 0);
    this.#slideTo(camera);
  }

  get #camera() {
    return cameraOf(JSON.parse(this.dataset.view ?? ""));
  }

  get #rows() {
    return [...(this.querySelector("tbody")?.rows ?? [])];
  }

  get #selected() {
    return this.#rows.findIndex((row) => row.dataset.id === this.dataset.selected);
  }

  /** @param {Camera} camera */
  #draw(camera) {
    this.#shown = camera;
    this.#picture.draw(camera);
    if (this.#inView) this.#tiles.draw(camera);
  }

  /** @param {Camera} to */
  #slideTo(to) {
    cancelAnimationFrame(this.#slide);
    const from = this.#shown;
    const [east, south] = [shortWay(to.x - from.x), to.y - from.y];
    const pixels = Math.hypot(east, south) * worldSize(to.zoom);
    const slides = to.zoom === from.zoom && pixels > 0 && pixels < 2 * width;
    if (!slides || stillness.matches || this.#dragging || !this.#inView) return this.#draw(to);
    const began = performance.now();
    const frame = () => {
      const left = (1 - Math.min(1, (performance.now() - began) / slideTime)) ** 2;
      this.#draw({ x: to.x - east * left, y: to.y - south * left, zoom: to.zoom });
      if (left > 0) this.#slide = requestAnimationFrame(frame);
    };
    this.#slide = requestAnimationFrame(frame);
  }

  /** @param {Camera} camera */
  #look({ x, y, zoom }) {
    this.dataset.view = JSON.stringify(viewOf({ x, y: clamp(y, 0, 1), zoom: clamp(zoom, 0, maxZoom) }));
    if (!this.#dragging) whenSettled(this, () => this.isConnected && this.#saveView(), savePause);
  }

  #saveView() {
    const view = viewOf(this.#camera);
    const [longitude, latitude] = view.center;
    const values = {
      Zoom: view.zoom,
      Latitude: compass(latitude, "script.maps.north", "script.maps.south"),
      Longitude: compass(longitude, "script.maps.east", "script.maps.west"),
    };
    find("[data-says=view]", HTMLElement, this).textContent = t("script.maps.view", values);
    emit(this, "map.view", view);
  }

  /**
   * @param {number} right In the picture's pixels.
   * @param {number} down
   * @param {Camera} [from]
   */
  #pan(right, down, from = this.#camera) {
    const size = worldSize(from.zoom);
    this.#look({ x: from.x + right / size, y: from.y + down / size, zoom: from.zoom });
  }

  /** @param {number} levels */
  #zoom(levels) {
    const zoom = this.#camera.zoom + levels;
    if (zoom >= 0 && zoom <= maxZoom) this.#look({ ...this.#camera, zoom });
  }

  /** @param {number} index A feature's, or -1 for none. */
  #select(index) {
    const rows = this.#rows;
    const row = rows[index];
    const text = (/** @type {string} */ selector) => row?.querySelector(selector)?.textContent ?? "";
    const values = { Name: text("bdi"), Where: text(".map-where"), Position: index + 1, Total: rows.length };
    const said = row ? t("script.maps.selected", values) : t("script.maps.deselected");
    find("[data-says=selection]", HTMLElement, this).textContent = said;
    this.dataset.selected = row?.dataset.id ?? "";
    emit(this, "map.select", { selectedId: this.dataset.selected });
    // Only the table scrolls, so that the picture stays where it is on the page.
    const list = row?.closest(".scrolls");
    if (!row || !list) return;
    const [inner, outer] = [row.getBoundingClientRect(), list.getBoundingClientRect()];
    list.scrollTop += Math.min(inner.top - outer.top, Math.max(0, inner.bottom - outer.bottom));
  }

  /** @param {number} index A feature to select, and to bring into view if it is not. */
  #visit(index) {
    const [feature, camera] = [this.#picture.feature(index), this.#camera];
    if (!feature) return;
    this.#select(index);
    const { x, y } = onPicture(feature.anchor, camera);
    if (x >= padding && x <= width - padding && y >= padding && y <= height - padding) return;
    const zoom = feature.isPoint ? camera.zoom : Math.min(camera.zoom, feature.fit.zoom);
    this.#look({ ...cameraOf(feature.fit), zoom });
  }

  /**
   * Reports whether the key is the map's.
   * @param {string} key
   * @param {boolean} [far]
   */
  #press(key, far) {
    const [pixels, selected, count] = [far ? longStep : step, this.#selected, this.#rows.length];
    /** @type {Record<string, (() => void) | false>} */
    const keys = {
      arrowleft: () => this.#pan(-pixels, 0),
      arrowright: () => this.#pan(pixels, 0),
      arrowup: () => this.#pan(0, -pixels),
      arrowdown: () => this.#pan(0, pixels),
      "+": () => this.#zoom(1),
      "=": () => this.#zoom(1),
      "-": () => this.#zoom(-1),
      0: () => this.#look(cameraOf(JSON.parse(this.dataset.home ?? ""))),
      n: () => this.#visit((selected + 1) % count),
      p: () => this.#visit((selected > 0 ? selected : count) - 1),
      escape: selected >= 0 && (() => this.#select(-1)),
    };
    const act = keys[key.toLowerCase()];
    if (act) act();
    return Boolean(act);
  }

  /** @param {Element} target */
  #click(target) {
    const key = target.closest("[data-key]")?.getAttribute("data-key");
    const index = Number(target.closest("[data-feature]")?.getAttribute("data-feature") ?? -1);
    if (key) {
      this.#press(key);
    } else if (this.#stage.contains(target)) {
      if (!this.#dragged && index >= 0) this.#select(index === this.#selected ? -1 : index);
    } else if (index >= 0 && index === this.#selected) {
      this.#select(-1);
    } else if (index >= 0) {
      this.#visit(index);
      this.#stage.scrollIntoView({ block: "nearest" });
    }
  }

  /** @param {PointerEvent} down */
  #drag(down) {
    this.#dragged = false;
    // Until the map has been tapped, a swipe scrolls the conversation.
    const untapped = down.pointerType === "touch" && document.activeElement !== this.#stage;
    if (untapped || down.button !== 0 || !down.isPrimary || this.#dragging) return;
    const [from, scale] = [this.#camera, width / this.#stage.clientWidth];
    const [release, ended] = [hold(this), new AbortController()];
    const move = (/** @type {PointerEvent} */ event) => {
      const [right, below] = [down.clientX - event.clientX, down.clientY - event.clientY];
      if (event.pointerId !== down.pointerId) return;
      this.#dragged ||= Math.hypot(right, below) >= slop;
      if (this.#dragged) this.#pan(right * scale, below * scale, from);
    };
    const end = () => {
      ended.abort();
      this.#dragging = false;
      if (this.#dragged) this.#look(this.#camera);
      release();
    };
    this.#dragging = true;
    document.addEventListener("pointermove", move, { signal: ended.signal });
    for (const type of ["pointerup", "pointercancel"]) document.addEventListener(type, end, { signal: ended.signal });
  }
}

customElements.define("clark-map", MapElement);
