// The palette runs commands, searches what the person has stored, and leads to any screen.

import { drawn } from "./api.js";
import { define } from "./commands.js";
import { find, fold, on, parse } from "./dom.js";

const typingPause = 120;

const dialog = find("#palette", HTMLDialogElement);
const input = find("input", HTMLInputElement, dialog);
const results = find("#palette-results", HTMLElement);

let timer = 0;
/** Settles once the results are those of what has been typed. */
let settled = Promise.resolve();

/** @returns {HTMLElement[]} */
function picks() {
  return [...dialog.querySelectorAll(".picks > li > *")].flatMap((pick) =>
    pick instanceof HTMLElement && pick.checkVisibility() ? pick : [],
  );
}

async function search() {
  timer = 0;
  const query = input.value.trim();
  const html = query && (await drawn(`/app/parts/search?q=${encodeURIComponent(query)}`).catch((error) => error));
  if (query !== input.value.trim()) return;
  results.replaceChildren(html instanceof Error ? html.message : parse(html));
  results.removeAttribute("aria-busy");
}

/** @param {Element} row A command is also found by its slash name. */
function wordsOf(row) {
  const name = row.querySelector("[data-command]")?.getAttribute("data-command");
  const spans = [...row.querySelectorAll("span:not(.chord)")].map((span) => span.textContent);
  return name ? `${spans.join(" ")} /${name}` : (row.textContent ?? "");
}

input.addEventListener("input", () => {
  for (const row of dialog.querySelectorAll("#palette-commands > li, #palette-places > li")) {
    row.toggleAttribute("hidden", !fold(wordsOf(row)).includes(fold(input.value)));
  }
  results.setAttribute("aria-busy", "true");
  clearTimeout(timer);
  timer = setTimeout(() => {
    settled = search();
  }, typingPause);
});

on("submit", "#palette form", async (_, event) => {
  event.preventDefault();
  clearTimeout(timer);
  // A command or a screen comes first, and need not wait for the search.
  if (!picks()[0]?.closest("#palette-commands, #palette-places")) await (timer ? search() : settled);
  picks()[0]?.click();
});

on("keydown", "#palette", (_, event) => {
  if (event.isComposing) return;
  if (event.key === "Escape") return dialog.close(); // A search field would only empty itself.
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) {
    if (event.key.trim().length === 1) input.focus();
    return;
  }
  event.preventDefault();
  const stops = [input, ...picks()];
  const at = event.target instanceof HTMLElement ? stops.indexOf(event.target) : 0;
  stops.at((at + step) % stops.length)?.focus();
});

on("click", "#palette a", () => dialog.close());

define("search", (query) => {
  input.value = query;
  input.dispatchEvent(new Event("input"));
  dialog.showModal();
});
