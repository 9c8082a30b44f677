// The keys and clicks of a tree. Each shows at once, and is then saved.

import { on } from "../dom.js";
import { emit } from "./host.js";
import { isShortcut, itemsAround } from "./roving.js";

const typeAheadPause = 700;

let typed = "";
let typedAt = 0;

/**
 * @param {HTMLElement} item
 * @param {boolean} expanded
 */
function expand(item, expanded) {
  item.ariaExpanded = String(expanded);
  emit(item, "tree.toggle", { nodeId: item.dataset.id, expanded });
}

/** @param {HTMLElement} item */
function select(item) {
  for (const other of itemsAround(item)) other.ariaSelected = String(other === item);
  emit(item, "tree.select", { selectedId: item.dataset.id });
}

/** @param {string} text */
function fold(text) {
  const bare = text.normalize("NFD").replace(/[\u0300-\u036f]/g, "");
  return bare.toLowerCase().replaceAll("đ", "d");
}

/**
 * Returns the next item whose label begins with what has just been typed.
 * @param {HTMLElement[]} items
 * @param {number} at
 * @param {KeyboardEvent} event
 */
function typeAhead(items, at, event) {
  const key = fold(event.key);
  // One letter again goes on to the next that begins with it.
  typed = event.timeStamp - typedAt > typeAheadPause || typed === key ? key : typed + key;
  typedAt = event.timeStamp;
  const from = typed.length === 1 ? at + 1 : at;
  return [...items.slice(from), ...items.slice(0, from)].find((item) =>
    fold(item.querySelector(".tree-label")?.textContent ?? "").startsWith(typed),
  );
}

on("keydown", "[role=treeitem]", (item, event) => {
  const items = itemsAround(item).filter((other) => other.checkVisibility());
  const at = items.indexOf(item);
  const parent = item.parentElement?.closest("li[role=treeitem]");
  /** @type {Record<string, () => unknown>} */
  const keys = {
    ArrowDown: () => items[at + 1]?.focus(),
    ArrowUp: () => items[at - 1]?.focus(),
    ArrowRight: () =>
      item.ariaExpanded === "false" ? expand(item, true) : item.ariaExpanded && items[at + 1]?.focus(),
    ArrowLeft: () =>
      item.ariaExpanded === "true" ? expand(item, false) : parent instanceof HTMLElement && parent.focus(),
    Home: () => items[0]?.focus(),
    End: () => items.at(-1)?.focus(),
    Enter: () => select(item),
    " ": () => select(item),
  };
  const act = keys[event.key] ?? (event.key.length === 1 && (() => typeAhead(items, at, event)?.focus()));
  if (!act || isShortcut(event)) return;
  event.preventDefault();
  act();
});

on("click", ".tree-row", (row, event) => {
  const item = row.parentElement;
  if (!item) return;
  const onTwisty = event.target instanceof Element && event.target.closest(".twisty");
  if (onTwisty && item.ariaExpanded) expand(item, item.ariaExpanded === "false");
  else select(item);
});
