// A group with data-roving="SELECTOR" is one stop for the Tab key. With data-arrows, the
// arrow keys move among its items, up and down by that many.

import { on } from "../dom.js";

/** @param {Element} item Anything in a group. Returns the group's items. */
export function itemsAround(item) {
  const group = item.closest("[data-roving]");
  const all = group?.querySelectorAll(group.getAttribute("data-roving") ?? "") ?? [];
  return [...all].filter((element) => element instanceof HTMLElement);
}

/** @param {HTMLElement} item Becomes its group's stop, if it is in one. */
export function rove(item) {
  const items = itemsAround(item);
  if (items.includes(item)) for (const other of items) other.tabIndex = other === item ? 0 : -1;
}

/** @param {KeyboardEvent} event Reports a key that is the browser's, not a widget's. */
export function isShortcut(event) {
  return event.altKey || event.ctrlKey || event.metaKey;
}

on("focusin", "[data-roving] [tabindex]", rove);

on("keydown", "[data-arrows] [tabindex]", (item, event) => {
  const items = itemsAround(item);
  const at = items.indexOf(item);
  const row = Number(item.closest("[data-arrows]")?.getAttribute("data-arrows"));
  const next = {
    ArrowLeft: at - 1,
    ArrowRight: at + 1,
    ArrowUp: at - row,
    ArrowDown: at + row,
    Home: 0,
    End: items.length - 1,
  }[event.key];
  if (next === undefined || isShortcut(event)) return;
  event.preventDefault();
  items[next]?.focus();
});
