// Moves a board's cards by keyboard, mouse and touch.

import { announce, on, t } from "../dom.js";
import { emit, hold } from "./host.js";
import { isShortcut } from "./roving.js";

const dragThreshold = 5;
const scrollMargin = 32;

/** @typedef {{column: HTMLElement, position: number}} Spot */

/** @type {{card: HTMLElement, from: Spot, release: () => void} | undefined} */
let lifted;
let moving = false;

/** @param {Element} card */
function columnsAround(card) {
  return [...(card.closest(".board")?.querySelectorAll("[data-column]") ?? [])].filter((e) => e instanceof HTMLElement);
}

/**
 * @param {Element | undefined} column
 * @param {Element} [except]
 */
function cardsOf(column, except) {
  return [...(column?.children ?? [])].filter((e) => e instanceof HTMLElement).filter((card) => card !== except);
}

/**
 * @param {HTMLElement} card
 * @returns {Spot}
 */
function spotOf(card) {
  const column = card.parentElement ?? card;
  return { column, position: cardsOf(column).indexOf(card) };
}

/**
 * @param {string} key
 * @param {HTMLElement} card
 */
function say(key, card) {
  const { column, position } = spotOf(card);
  const Card = card.querySelector("strong")?.textContent ?? "";
  announce(
    t(key, { Card, Column: column.dataset.title ?? "", Position: position + 1, Total: column.childElementCount }),
  );
}

/**
 * @param {HTMLElement} card
 * @param {HTMLElement} column
 */
function hasRoom(card, column) {
  return cardsOf(column, card).length < Number(column.dataset.limit ?? Number.POSITIVE_INFINITY);
}

/**
 * @param {HTMLElement} card
 * @param {Spot} spot
 */
function put(card, { column, position }) {
  const next = cardsOf(column, card)[Math.max(0, position)] ?? null;
  if (card.parentElement === column && card.nextElementSibling === next) return;
  const focused = document.activeElement === card;
  moving = true; // Moving an element takes the focus from it.
  column.insertBefore(card, next);
  if (focused) card.focus();
  moving = false;
}

/** @param {HTMLElement} card */
function lift(card) {
  if (card.closest(".board[data-pending]")) return announce(t("script.widget.busy"));
  lifted = { card, from: spotOf(card), release: hold(card) };
  card.classList.add("lifted");
  say("script.widget.lifted", card);
}

function letGo() {
  const held = lifted;
  lifted = undefined;
  held?.card.classList.remove("lifted");
  return held;
}

function cancel() {
  const held = letGo();
  if (!held) return;
  put(held.card, held.from);
  say("script.widget.returned", held.card);
  held.release();
}

async function drop() {
  const held = letGo();
  if (!held) return;
  const { card, from, release } = held;
  const to = spotOf(card);
  say("script.widget.dropped", card);
  if (to.column === from.column && to.position === from.position) return release();
  const move = {
    cardId: card.dataset.id,
    fromColumnId: from.column.dataset.column,
    toColumnId: to.column.dataset.column,
    position: to.position,
  };
  const sent = emit(card, "board.move", move, { strict: true });
  release();
  const refusal = await sent;
  // Without an answer it may have moved, so it stays until the server can say.
  if (refusal?.code === "OFFLINE") card.dataset.uncertain = t("script.widget.uncertain");
  else if (refusal) put(card, from);
}

/**
 * Carries the lifted card, past any column that is full.
 * @param {HTMLElement} card
 * @param {number} across
 * @param {number} down
 */
function carry(card, across, down) {
  const { column, position } = spotOf(card);
  const columns = across < 0 ? columnsAround(card).reverse() : columnsAround(card);
  const beyond = across === 0 ? [column] : columns.slice(columns.indexOf(column) + 1);
  const target = beyond.find((other) => hasRoom(card, other));
  if (!target && beyond[0]) return announce(t("script.widget.full", { Column: beyond[0].dataset.title ?? "" }));
  put(card, { column: target ?? column, position: position + down });
  say("script.widget.carried", card);
}

/**
 * Moves the focus, past any column that is empty.
 * @param {HTMLElement} card
 * @param {number} across
 * @param {number} down
 */
function look(card, across, down) {
  const { column, position } = spotOf(card);
  const columns = across < 0 ? columnsAround(card).reverse() : columnsAround(card);
  const next = columns.slice(columns.indexOf(column) + 1).find((other) => other.childElementCount > 0);
  const cards = cardsOf(across === 0 ? column : next);
  cards[Math.min(position + down, cards.length - 1)]?.focus();
}

/** @param {HTMLElement} card */
function select(card) {
  emit(card, "board.select", { selectedId: card.ariaPressed === "true" ? "" : card.dataset.id });
}

on("keydown", ".board-card", (card, event) => {
  const go = lifted ? carry : look;
  /** @type {Record<string, (() => unknown) | undefined>} */
  const keys = {
    ArrowLeft: () => go(card, -1, 0),
    ArrowRight: () => go(card, 1, 0),
    ArrowUp: () => go(card, 0, -1),
    ArrowDown: () => go(card, 0, 1),
    " ": () => (lifted ? drop() : lift(card)),
    Enter: () => (lifted ? drop() : select(card)),
    Escape: lifted && cancel,
  };
  const act = keys[event.key];
  if (!act || isShortcut(event)) return;
  event.preventDefault();
  act();
});

on("focusout", ".board-card", (card) => {
  if (!moving && lifted?.card === card) queueMicrotask(cancel);
});

/**
 * @param {HTMLElement} card
 * @param {PointerEvent} event
 */
function dragTo(card, { clientX, clientY }) {
  const board = card.closest(".board") ?? card;
  const edges = board.getBoundingClientRect();
  if (clientX > edges.right - scrollMargin) board.scrollLeft += scrollMargin / 2;
  if (clientX < edges.left + scrollMargin) board.scrollLeft -= scrollMargin / 2;
  const column = columnsAround(card).findLast((other) => other.getBoundingClientRect().left <= clientX);
  if (!column || !hasRoom(card, column)) return;
  const above = cardsOf(column, card).filter((other) => {
    const box = other.getBoundingClientRect();
    return box.top + box.height / 2 < clientY;
  });
  put(card, { column, position: above.length });
}

on("pointerdown", ".board-card", (card, down) => {
  if (down.button !== 0 || !down.isPrimary) return;
  cancel();
  // A finger anywhere but on the grip scrolls, and the browser cancels this.
  const drag = new AbortController();
  const options = { signal: drag.signal };
  let dragged = false;
  /** @param {PointerEvent} event */
  const follow = (event) => {
    if (!dragged && Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > dragThreshold) {
      dragged = true;
      lift(card);
    }
    if (lifted) dragTo(card, event);
  };
  /** @param {PointerEvent} event */
  const end = (event) => {
    drag.abort();
    if (event.type === "pointercancel") cancel();
    else if (dragged) drop();
    else select(card);
  };
  document.addEventListener("pointermove", follow, options);
  document.addEventListener("pointerup", end, options);
  document.addEventListener("pointercancel", end, options);
});
