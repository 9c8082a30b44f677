// Web Mercator, with the figures of the server's geo package. The world is the unit
// square, and repeats to the east and the west.

/** @typedef {{center: [number, number], zoom: number}} View As the server has it. */
/** @typedef {{x: number, y: number}} Place */
/** @typedef {Place & {zoom: number}} Camera */

export const width = 640;
export const height = 400;
export const padding = 32;
export const maxZoom = 18;
export const tileSize = 256;

const maxLatitude = 85.05112878;
const radians = Math.PI / 180;

/** @param {number} zoom Returns the world's width and height in pixels. */
export function worldSize(zoom) {
  return tileSize * 2 ** zoom;
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

/** @param {number} worlds A distance to the east. Returns the short way to the same place. */
export function shortWay(worlds) {
  return worlds - Math.round(worlds);
}

/** @param {[number, number]} position */
export function project([longitude, latitude]) {
  const sine = Math.sin(clamp(latitude, -maxLatitude, maxLatitude) * radians);
  return { x: longitude / 360 + 0.5, y: 0.5 - Math.atanh(sine) / (2 * Math.PI) };
}

/** @param {View} view */
export function cameraOf({ center, zoom }) {
  return { ...project(center), zoom };
}

/**
 * @param {Camera} camera
 * @returns {View}
 */
export function viewOf({ x, y, zoom }) {
  const round = (/** @type {number} */ degrees) => Math.round(degrees * 1e7) / 1e7;
  const latitude = round(Math.atan(Math.sinh((0.5 - y) * 2 * Math.PI)) / radians);
  return { center: [round(shortWay(x - 0.5) * 360), clamp(latitude, -maxLatitude, maxLatitude)], zoom };
}

/**
 * Returns where the nearest copy of a place is in the picture.
 * @param {Place} place
 * @param {Camera} camera
 */
export function onPicture(place, camera) {
  const size = worldSize(camera.zoom);
  return { x: width / 2 + shortWay(place.x - camera.x) * size, y: height / 2 + (place.y - camera.y) * size };
}
