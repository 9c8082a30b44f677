// Keeps the list of runs, or the page of one, up to date.

import { keepFresh } from "./actions.js";
import { onFrame, onOpen, send } from "./live.js";

// The socket tells of a change of status, and not of each step.
const stepInterval = 2000;

function update() {
  if (!document.hidden) keepFresh({ quietly: true });
}

onOpen(() => send({ type: "watch-runs" }));
onFrame("runs", update);
document.addEventListener("visibilitychange", update);
setInterval(() => document.querySelector("[data-working]") && update(), stepInterval);
