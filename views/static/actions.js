// Lets a form, button or select call the API through attributes alone:
//
//   data-api="PATCH /things/{id}"  the call; {id} is a field's value, and the other fields are the body
//   data-confirm="Really?"         asks first
//   data-show="dialog-id"          opens that dialog, with the reply in its data-fill="field" elements
//   data-done="Saved"              shows a passing note
//   data-go="/app/{field}"         then leaves for that address, filled from the reply
//
// Without data-go, the page's data-refresh elements are drawn again. A refusal appears
// in the nearest .problem, or as a note. Empty fields are left out; a number field gives
// a number, a textarea with data-lines a list, and fields within data-list a list too.
// The value of a field with data-json is read as JSON, and one with data-may-be-empty is always sent.

import { call, drawn, Refusal } from "./api.js";
import { announce, find, localiseTimes, morph, on, parse, t, toast } from "./dom.js";
import "./loading.js";

/** @param {Element} source A form, or one field. */
export function fields(source) {
  /** @type {Record<string, any>} */
  const values = {};
  for (const field of source instanceof HTMLFormElement ? source.elements : [source]) {
    if (field instanceof HTMLTextAreaElement && field.hasAttribute("data-lines")) {
      values[field.name] = field.value.split("\n").flatMap((line) => line.trim() || []);
    } else if (
      field instanceof HTMLInputElement ||
      field instanceof HTMLSelectElement ||
      field instanceof HTMLTextAreaElement
    ) {
      const empty = !field.value && !field.hasAttribute("data-may-be-empty");
      if (!field.name || empty || field.matches(":is([type=radio], [type=checkbox]):not(:checked)")) continue;
      const text = field.hasAttribute("data-json") ? JSON.parse(field.value) : field.value;
      const value = field.type === "number" ? Number(text) : text;
      values[field.name] = field.closest("[data-list]") ? [...(values[field.name] ?? []), value] : value;
    }
  }
  return values;
}

/**
 * Shows why something failed near where it was asked for, or with no error, clears that.
 * @param {Element} source
 * @param {unknown} [error]
 */
export function report(source, error) {
  const text = error instanceof Error ? error.message : "";
  const place =
    source.closest("form")?.querySelector(".problem") ?? source.closest("section")?.querySelector(".problem");
  if (place) place.textContent = text;
  else if (text) toast(text);
}

/**
 * Does the work of a control, once at a time, and reports its failure.
 * @param {Element} source
 * @param {() => Promise<unknown>} work
 */
export async function attempt(source, work) {
  if (source.getAttribute("aria-busy")) return;
  source.setAttribute("aria-busy", "true");
  report(source);
  try {
    await work();
  } catch (error) {
    report(source, error);
    if (!(error instanceof Refusal)) console.error(error);
  } finally {
    source.removeAttribute("aria-busy");
  }
}

/**
 * Asks before something that cannot be undone.
 * @param {string} question
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(question, verb, { harmless = false } = {}) {
  const dialog = find("#confirm", HTMLDialogElement);
  find("p", HTMLElement, dialog).textContent = question;
  const className = harmless ? "button primary" : "button danger";
  Object.assign(find("[value=yes]", HTMLElement, dialog), { textContent: verb, className });
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

/**
 * Draws the page's data-refresh elements again, or only those that match a selector.
 * @param {string} [only]
 */
export async function refresh(only = "[data-refresh]") {
  const page = parse(await drawn(location.href));
  for (const element of document.querySelectorAll(only)) {
    const fresh = page.getElementById(element.id);
    if (fresh) morph(element, fresh);
  }
}

let lastRefresh = Promise.resolve();
let refreshWaits = false;

/**
 * Refreshes after any such refresh that is under way, once for however many calls. It
 * shows a failure as a note, unless it works quietly because the person did not ask.
 * @param {{only?: string, quietly?: boolean}} [options]
 */
export function keepFresh({ only, quietly } = {}) {
  if (refreshWaits) return lastRefresh;
  refreshWaits = true;
  lastRefresh = lastRefresh.then(() => {
    refreshWaits = false;
    return refresh(only).catch((error) => {
      if (!quietly) toast(error.message);
    });
  });
  return lastRefresh;
}

/**
 * Puts values into the data-fill elements. Those without one are emptied.
 * @param {Element} within
 * @param {Record<string, any>} values
 */
export function fill(within, values) {
  for (const slot of within.querySelectorAll("[data-fill]")) {
    const value = values[slot.getAttribute("data-fill") ?? ""];
    if (!(slot instanceof HTMLImageElement)) slot.textContent = [value ?? []].flat().join("\n");
    else if (value) slot.src = value;
    else slot.removeAttribute("src");
  }
}

/**
 * Opens a dialog, filled with values until it closes.
 * @param {string} id
 * @param {Record<string, any>} values
 */
export function showDialog(id, values) {
  const dialog = find(`#${id}`, HTMLDialogElement);
  fill(dialog, values);
  dialog.querySelector(".problem")?.replaceChildren();
  dialog.addEventListener("close", () => fill(dialog, {}), { once: true });
  dialog.showModal();
}

/** @param {HTMLElement} source */
async function perform(source) {
  const { api = "", confirm, show, done, go } = source.dataset;
  const [method = "", path = ""] = api.split(" ");
  if (confirm && !(await confirmed(confirm, source.textContent ?? ""))) return;
  const body = fields(source);
  const address = path.replace(/{(\w+)}/g, (_, name) => {
    const value = body[name];
    delete body[name];
    return encodeURIComponent(value);
  });
  const reply = await call(method, address, method === "DELETE" ? undefined : body);
  source.dispatchEvent(new CustomEvent("performed", { bubbles: true }));
  if (go) return location.assign(go.replace(/{(\w+)}/g, (_, name) => reply[name]));
  if (show) showDialog(show, reply);
  source.closest("dialog")?.close();
  await refresh();
  if (source instanceof HTMLFormElement) source.reset();
  if (done) toast(done);
}

on("submit", "form[data-api]", (form, event) => {
  event.preventDefault();
  attempt(form, () => perform(form));
});
on("click", "button[data-api]", (button) => attempt(button, () => perform(button)));
on("change", "select[data-api]", (select) => attempt(select, () => perform(select)));
on("click", "dialog [data-close]", (button) => button.closest("dialog")?.close());

/** @param {Element} button */
function textBeside(button) {
  return button.closest("[data-copy-scope]")?.querySelector("[data-copy-text]")?.textContent ?? "";
}

on("click", "[data-copy]", async (button) => {
  try {
    await navigator.clipboard.writeText(button.dataset.copy || textBeside(button));
  } catch {
    return toast(t("script.copyFailed"));
  }
  announce(t("script.copied"));
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1500);
});

on("click", "[data-download]", (button) => {
  const link = document.createElement("a");
  link.download = button.dataset.download ?? "";
  link.href = `data:text/plain;charset=utf-8,${encodeURIComponent(`${textBeside(button)}\n`)}`;
  link.click();
});

localiseTimes(document);
