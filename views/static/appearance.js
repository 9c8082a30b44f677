// This browser's theme, language and compact mode. They are cookies, so that the server
// draws the next page right from the start.

import { define } from "./commands.js";
import { announce, find, on, t, toast } from "./dom.js";

const year = 365 * 24 * 60 * 60;
const root = document.documentElement;

/**
 * @param {"theme" | "language" | "window"} name
 * @param {string} value
 */
function choose(name, value) {
  root.dataset[name] = value;
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API is too new to count on.
  document.cookie = `clark_${name}=${value}; Path=/; Max-Age=${year}; SameSite=Lax`;
}

/** @param {boolean} compact */
export function setCompact(compact) {
  choose("window", compact ? "compact" : "full");
  announce(t(compact ? "script.app.compact" : "script.app.full"));
}

function otherTheme() {
  const { theme } = root.dataset;
  const dark = theme === "system" ? matchMedia("(prefers-color-scheme: dark)").matches : theme === "dark";
  return dark ? "light" : "dark";
}

define("compact", () => setCompact(root.dataset.window !== "compact"));

define("theme", (name) => {
  const theme = name.toLowerCase() || otherTheme();
  if (!["light", "dark", "system"].includes(theme)) return toast(t("script.command.noTheme"));
  choose("theme", theme);
  const radio = document.querySelector(`[name=theme][value=${theme}]`);
  if (radio instanceof HTMLInputElement) radio.checked = true;
});

on("change", "[name=theme]", (radio) => choose("theme", radio.getAttribute("value") ?? "system"));

on("submit", "#language", (form, event) => {
  event.preventDefault();
  choose("language", find("select", HTMLSelectElement, form).value);
  location.reload();
});
