// A form with data-filter puts its fields in the page's query, and has the page drawn for it.

import { fields, keepFresh } from "./actions.js";
import { on } from "./dom.js";

const typingPause = 200;
let timer = 0;

/** @param {Element} form */
function apply(form) {
  clearTimeout(timer);
  const address = new URL(location.href);
  address.search = new URLSearchParams(fields(form)).toString();
  history.replaceState(null, "", address);
  keepFresh();
}

on("input", "form[data-filter]", (form) => {
  clearTimeout(timer);
  timer = setTimeout(apply, typingPause, form);
});
on("submit", "form[data-filter]", (form, event) => {
  event.preventDefault();
  apply(form);
});
