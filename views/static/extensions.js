// Ticks a connector's tools together, and finishes a sign-in that has come back.

import "./actions.js";
import { on } from "./dom.js";

on("click", "[data-tick]", (button) => {
  for (const box of button.closest("form")?.querySelectorAll("[type=checkbox]:enabled") ?? []) {
    if (box instanceof HTMLInputElement) box.checked = button.dataset.tick === "all";
  }
});

const callback = document.querySelector("#callback");
if (callback instanceof HTMLFormElement) {
  history.replaceState(null, "", location.pathname); // The code stays out of the history.
  callback.requestSubmit();
}
