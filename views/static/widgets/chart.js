// Reads out a chart's values under the pointer, or by the arrow keys.

import { on } from "../dom.js";
import { isShortcut } from "./roving.js";

/**
 * @param {HTMLElement} plot
 * @param {Element | null | undefined} row
 */
function read(plot, row) {
  plot.querySelector(".read")?.classList.remove("read");
  row?.classList.add("read");
  const reading = plot.parentElement?.querySelector(".reading");
  if (reading) reading.textContent = row?.getAttribute("data-reading") ?? "";
}

on("pointerover", ".plot", (plot, { target }) => {
  const row = target instanceof Element && target.closest("[data-reading]");
  if (row) read(plot, row);
});

on("keydown", ".plot", (plot, event) => {
  const rows = [...plot.querySelectorAll("[data-reading]")];
  const at = rows.findIndex((row) => row.classList.contains("read"));
  const last = rows.length - 1;
  const keys = { ArrowRight: Math.min(at + 1, last), ArrowLeft: Math.max(at - 1, 0), Home: 0, End: last, Escape: -1 };
  const next = /** @type {Record<string, number>} */ (keys)[event.key];
  if (next === undefined || isShortcut(event)) return;
  event.preventDefault();
  read(plot, rows[next]);
});
