// A map's tiles, which all come through this server, and the line that credits them.

import { call } from "../api.js";
import { t } from "../dom.js";
import { setAttributes } from "./map-picture.js";
import { height, width, worldSize } from "./mercator.js";

/** @typedef {import("./mercator.js").Camera} Camera */
/** @typedef {{provider: {origin: string, attribution: string, maxZoom: number} | null, offline?: string}} Status */

/** Further past the provider's closest zoom, a tile is only a blur. */
const maxEnlargement = 4;
/** A run of zooms or a long drag asks for the tiles of its end alone. */
const loadPause = 120;
const retryPause = 1500;
const tries = 3;

/** @type {Promise<Status | undefined>} */
let lastRead = Promise.resolve(undefined);
let readWaits = false;

/** Maps share a read that has not begun. One that has may be from before the change they follow. */
function readStatus() {
  if (!readWaits) {
    readWaits = true;
    lastRead = lastRead.then(() => {
      readWaits = false;
      return call("GET", "/map-tiles").catch(() => undefined);
    });
  }
  return lastRead;
}

export class Tiles {
  #layer;
  #credit;
  /** @type {Status} */
  #status = { provider: null };
  /** @type {Camera | undefined} */
  #camera;
  /** @type {Map<string, SVGImageElement>} By "z/x/y", where x may be on the next copy of the world. */
  #images = new Map();
  #timer = 0;

  /**
   * @param {Element} layer
   * @param {Element} credit
   */
  constructor(layer, credit) {
    this.#layer = layer;
    this.#credit = credit;
  }

  /** Finds out whose tiles to draw, if anyone's. */
  async follow() {
    const status = await readStatus();
    if (!status || JSON.stringify(status) === JSON.stringify(this.#status)) return;
    this.#status = status;
    this.#layer.replaceChildren();
    this.#images.clear();
    if (this.#camera) this.draw(this.#camera);
  }

  /** @param {Camera} camera */
  draw(camera) {
    this.#camera = camera;
    const wanted = this.#squares(camera);
    for (const [name, image] of this.#images) {
      if (wanted.has(name)) continue;
      image.remove();
      this.#images.delete(name);
    }
    for (const [name, box] of wanted) {
      const image = this.#images.get(name) ?? this.#add(name);
      setAttributes(image, box);
    }
    this.#showCredit();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#load(), loadPause);
  }

  /**
   * Returns the box of each tile that can be seen. One that is cut by both edges of a
   * small world is there twice.
   * @param {Camera} camera
   */
  #squares(camera) {
    /** @type {Map<string, Record<string, number>>} */
    const squares = new Map();
    const z = Math.min(camera.zoom, this.#status.provider?.maxZoom ?? Number.NEGATIVE_INFINITY);
    if (camera.zoom - z > maxEnlargement) return squares;
    const [count, size] = [2 ** z, worldSize(camera.zoom)];
    const side = size / count;
    const [across, down] = [Math.min(width, size) / 2 / side, height / 2 / side];
    const [column, row] = [(camera.x - Math.floor(camera.x)) * count, camera.y * count];
    for (let y = Math.max(0, Math.floor(row - down)); y < Math.min(count, row + down); y++) {
      for (let x = Math.floor(column - across); x < column + across; x++) {
        // The overlap hides the seams that scaling would leave.
        const box = { x: width / 2 + (x - column) * side, y: height / 2 + (y - row) * side };
        squares.set(`${z}/${x}/${y}`, { ...box, width: side + 0.5, height: side + 0.5 });
      }
    }
    return squares;
  }

  /** @param {string} name */
  #add(name) {
    const image = document.createElementNS("http://www.w3.org/2000/svg", "image");
    let failures = 0;
    image.addEventListener("load", () => image.classList.add("loaded"));
    image.addEventListener("error", () => {
      if (++failures === tries) {
        image.classList.add("failed");
        this.#showCredit();
        this.follow();
        return;
      }
      // The limit on tiles may have been reached, and soon has room again.
      setTimeout(() => {
        image.removeAttribute("href");
        this.#load();
      }, failures * retryPause);
    });
    this.#images.set(name, image);
    this.#layer.append(image);
    return image;
  }

  #load() {
    // The origin only keeps the browser from taking one provider's tile for another's.
    const from = encodeURIComponent(this.#status.provider?.origin ?? "");
    for (const [name, image] of this.#images) {
      const [z = 0, x = 0, y = 0] = name.split("/").map(Number);
      if (image.hasAttribute("href") || !image.isConnected) continue;
      image.setAttribute("href", `/map-tiles/${z}/${(x + 2 ** z) % 2 ** z}/${y}?from=${from}`);
    }
  }

  #showCredit() {
    const { provider, offline } = this.#status;
    const lines = [
      provider && t("script.maps.tiles", { Origin: provider.origin, Attribution: provider.attribution }),
      offline?.startsWith("key-") && t("script.maps.needsKey"),
      this.#layer.querySelector(".failed") && t("script.maps.failed"),
    ];
    this.#credit.textContent = lines.filter(Boolean).join(" · ");
  }
}
