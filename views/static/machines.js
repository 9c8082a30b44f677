// Shows which machine a code stands for before it can be confirmed, and keeps statuses fresh.

import { attempt, fields, keepFresh, showDialog } from "./actions.js";
import { call } from "./api.js";
import { find } from "./dom.js";

const statusInterval = 3000;

const form = find("#pairing-code", HTMLFormElement);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(form, async () => {
    const { code } = fields(form);
    const preview = await call("POST", "/pairings/preview", { code });
    find("#pairing [name=code]", HTMLInputElement).value = code;
    showDialog("pairing", preview);
    form.reset();
  });
});

setInterval(() => document.hidden || keepFresh({ only: "#runners", quietly: true }), statusInterval);
