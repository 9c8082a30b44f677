// Saves what is entered in a form, a choice or an input.

import { on } from "../dom.js";
import { whenSettled } from "./controls.js";
import { emit } from "./host.js";

/** @param {HTMLElement} field Returns its value, which is null if it is empty. */
function fieldValue(field) {
  const controls = /** @type {HTMLInputElement[]} */ ([...field.querySelectorAll("input, select, textarea")]);
  const checked = controls.filter((control) => control.checked).map((control) => control.value);
  const values = controls.map((control) => control.value);
  switch (field.dataset.kind) {
    case "checkbox":
    case "toggle":
      return checked.length > 0;
    case "multiselect":
      return checked;
    case "chips":
    case "radio":
      return checked[0] ?? null;
    case "date-range":
      return values.includes("") ? null : values.sort();
    case "number":
    case "slider":
      return values[0] ? Number(values[0]) : null;
    default:
      return values[0] || null;
  }
}

/** @param {Element} form */
function fieldsOf(form) {
  return [...form.querySelectorAll(".widget-field")].filter((field) => field instanceof HTMLElement);
}

/** @param {HTMLElement} field Reports one that is not yet fit to be saved, such as half a date. */
function unfinished(field) {
  const inputs = [...field.querySelectorAll("input")];
  const halfRange = field.dataset.kind === "date-range" && inputs.filter((input) => input.value).length === 1;
  return halfRange || inputs.some(({ validity }) => !validity.valid && !validity.valueMissing);
}

/** @param {HTMLElement[]} fields */
function valuesOf(fields) {
  return Object.fromEntries(fields.map((field) => [field.dataset.name, fieldValue(field)]));
}

/** @param {HTMLElement} form */
function save(form) {
  const fields = fieldsOf(form).filter((field) => !unfinished(field));
  const { lone } = form.dataset;
  if (!lone) emit(form, "form.change", { values: valuesOf(fields) }, { light: true });
  else if (fields.length > 0) emit(form, lone, valuesOf(fields));
}

/** @param {HTMLElement} form */
async function submit(form) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await emit(form, "form.submit", { values: valuesOf(fieldsOf(form)) });
  form.ariaBusy = null;
}

on("input", ".widget-control form", (form, { target }) => {
  if (!(target instanceof HTMLElement)) return;
  if (target instanceof HTMLInputElement && target.type === "range") {
    target.nextElementSibling?.replaceChildren(target.value);
  }
  whenSettled(form, () => save(form), target.matches("select, [type=checkbox], [type=radio]") ? 0 : undefined);
});

on("submit", ".widget-control form", (form, event) => {
  event.preventDefault();
  whenSettled(form, () => (form.dataset.lone ? save(form) : submit(form)), 0);
});

// A chip that is chosen can be unchosen, which a radio button cannot.
on("click", "[data-kind=chips] input", (chip) => {
  if (!(chip instanceof HTMLInputElement)) return;
  const group = chip.closest("fieldset");
  const chosen = group?.dataset.chosen ?? group?.querySelector("[checked]")?.getAttribute("value");
  if (chosen === chip.value) chip.checked = false;
  if (group) group.dataset.chosen = chip.checked ? chip.value : "";
  if (!chip.checked) chip.dispatchEvent(new Event("input", { bubbles: true }));
});
