// What this browser remembers. Storage can be full or forbidden, and pages work without it.

/** @typedef {"localStorage" | "sessionStorage"} Area */

const prefix = "clark/";

/**
 * @param {Area} area
 * @param {string} key
 * @returns {any} Null if nothing is kept.
 */
export function kept(area, key) {
  try {
    return JSON.parse(window[area].getItem(prefix + key) ?? "null");
  } catch {
    return null;
  }
}

/**
 * @param {Area} area
 * @param {string} key
 * @param {unknown} value Null forgets.
 */
export function keep(area, key, value) {
  try {
    if (value === null) window[area].removeItem(prefix + key);
    else window[area].setItem(prefix + key, JSON.stringify(value));
  } catch {
    // The value is still on the page.
  }
}

/** Leaves nothing for the next person at this browser. */
export function forgetAll() {
  for (const storage of [localStorage, sessionStorage]) {
    for (const key of Object.keys(storage)) if (key.startsWith(prefix)) storage.removeItem(key);
  }
}
