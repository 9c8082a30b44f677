// Puts a map's land, shapes and labels where a camera sees them.

import { find } from "../dom.js";
import { land, landSize } from "./land.js";
import { height, onPicture, project, width, worldSize } from "./mercator.js";

/** @typedef {import("./mercator.js").Camera} Camera */
/** @typedef {{left: number, top: number, right: number, bottom: number}} Box */

/** The width of the world in the paths that the server draws. */
const pathWorld = 2 ** 24;

/**
 * @param {Element | null} element
 * @param {Record<string, string | number>} attributes
 */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element?.setAttribute(name, String(value));
}

/**
 * Scales before it shifts, since a browser caps a shift below the size of the closest world.
 * @param {Element | null} element
 * @param {import("./mercator.js").Place} at In the picture's pixels.
 * @param {number} scale
 */
function put(element, { x, y }, scale) {
  element?.setAttribute("transform", `scale(${scale}) translate(${x / scale} ${y / scale})`);
}

/**
 * @param {Box} a
 * @param {Box} b
 */
function overlap(a, b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

/** @param {SVGElement} mark */
function featureOf(mark) {
  const { feature, kind, anchor = "", fit = "" } = mark.dataset;
  return {
    index: Number(feature),
    isPoint: kind === "Point",
    isArea: kind === "Polygon",
    anchor: project(JSON.parse(anchor)),
    /** @type {import("./mercator.js").View} */
    fit: JSON.parse(fit),
    mark,
    shape: mark.ownerSVGElement?.querySelector(`.map-shape[data-feature="${feature}"]`) ?? null,
    label: find("text", SVGTextElement, mark),
    labelWidth: 0,
  };
}

export class Picture {
  #svg;
  #features;
  #selected = -1;
  #fontSize = 0;

  /** @param {SVGSVGElement} svg */
  constructor(svg) {
    this.#svg = svg;
    this.#features = [...svg.querySelectorAll("g")].filter((g) => g.matches(".map-mark")).map(featureOf);
    // Points have the first claim to room for their labels.
    this.#features.sort((a, b) => Number(b.isPoint) - Number(a.isPoint) || a.index - b.index);
    setAttributes(svg.querySelector(".map-land path"), { d: land });
    for (const [i, copy] of [...svg.querySelectorAll(".map-land use")].entries()) {
      setAttributes(copy, { x: i ? landSize : -landSize });
    }
  }

  /** @param {number} index */
  feature(index) {
    return this.#features.find((feature) => feature.index === index);
  }

  /** Reads the size of the labels, which changes with the picture's. */
  measure() {
    this.#fontSize = Number.parseFloat(getComputedStyle(this.#svg).fontSize);
    for (const feature of this.#features) feature.labelWidth = feature.label.getComputedTextLength();
  }

  /** @param {number} selected A feature's index, or -1. */
  highlight(selected) {
    this.#selected = selected;
    for (const { index, mark, shape } of this.#features) {
      for (const element of [mark, shape]) element?.classList.toggle("selected", index === selected);
    }
  }

  /** @param {Camera} camera */
  draw(camera) {
    const size = worldSize(camera.zoom);
    const left = width / 2 - (camera.x - Math.floor(camera.x)) * size;
    const top = height / 2 - camera.y * size;
    const [x, y] = [Math.max(0, (width - size) / 2), Math.max(0, top)];
    const world = { x, y, width: width - 2 * x, height: Math.min(height, top + size) - y };
    setAttributes(this.#svg.querySelector("clipPath rect"), world);
    put(this.#svg.querySelector(".map-land"), { x: left, y: top }, size / landSize);
    for (const { anchor, mark, shape } of this.#features) {
      const at = onPicture(anchor, camera);
      put(mark, at, 1);
      put(shape, at, size / pathWorld);
    }
    this.#placeLabels(camera);
    this.#svg.classList.add("drawn");
  }

  /**
   * Gives each label the first side of its anchor that is free, or hides it.
   * @param {Camera} camera
   */
  #placeLabels(camera) {
    const em = this.#fontSize;
    const seen = this.#features.map((feature) => ({ ...feature, ...onPicture(feature.anchor, camera) }));
    /** @type {Box[]} */
    const taken = seen
      .filter(({ isPoint }) => isPoint)
      .map(({ x, y }) => ({ left: x - em / 2, top: y - em / 2, right: x + em / 2, bottom: y + em / 2 }));
    seen.sort((a, b) => Number(b.index === this.#selected) - Number(a.index === this.#selected));
    for (const { index, isPoint, isArea, label, labelWidth, x, y } of seen) {
      const beside = labelWidth / 2 + 0.8 * em;
      const across = [beside, -beside].map((dx) => ({ dx, dy: 0 }));
      const upright = [...(isArea ? [0] : []), -1.3 * em, 1.3 * em].map((dy) => ({ dx: 0, dy }));
      const sides = (isPoint ? [...across, ...upright] : [...upright, ...across])
        .map(({ dx, dy }) => {
          const [left, top] = [x + dx - labelWidth / 2, y + dy - 0.6 * em];
          return { dx, dy, left, top, right: left + labelWidth, bottom: top + 1.2 * em };
        })
        .filter((box) => box.left >= 0 && box.top >= 0 && box.right <= width && box.bottom <= height);
      const free = sides.find((box) => !taken.some((other) => overlap(box, other)));
      const side = free ?? (index === this.#selected ? sides[0] : undefined);
      label.classList.toggle("crowded", !side);
      if (!side) continue;
      setAttributes(label, { x: side.dx, y: side.dy });
      taken.push(side);
    }
  }
}
