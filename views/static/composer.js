// The box that a person writes in. What they wrote is kept in this browser until the
// server has stored it.

import { report } from "./actions.js";
import { call, sendMessage } from "./api.js";
import { find, meta, on } from "./dom.js";
import { keep, kept } from "./storage.js";
import { become, conversationId, follow } from "./thread.js";

/** @typedef {{text: string, key: string}} Outgoing */

const form = find("#composer", HTMLFormElement);
const prompt = find("#prompt", HTMLTextAreaElement);

/** @type {Outgoing[]} */
const outgoing = [];
/**
 * The last message whose fate is unknown. Sent again unchanged, it has the same key,
 * so it cannot be stored twice.
 * @type {Outgoing | undefined}
 */
let doubtful;

function draftKey() {
  return `draft/${meta("user")}/${conversationId()}`;
}

function unsentText() {
  return [...outgoing.map((message) => message.text), prompt.value].filter(Boolean).join("\n\n");
}

function save() {
  const text = unsentText();
  keep("localStorage", draftKey(), text ? { text, doubtful: outgoing[0] ?? doubtful } : null);
}

/** @param {HTMLTextAreaElement} box */
export function fit(box) {
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight + box.offsetHeight - box.clientHeight}px`;
}

/** @param {string} text */
export function write(text) {
  prompt.value = text;
  fit(prompt);
  save();
}

/** Sends the outgoing messages in order. If one fails, they all go back into the box. */
async function deliver() {
  try {
    if (!conversationId()) {
      const created = await call("POST", "/conversations");
      keep("localStorage", draftKey(), null);
      become(created.conversationId);
      save();
    }
    for (let message = outgoing[0]; message; message = outgoing[0]) {
      await sendMessage(conversationId(), { text: message.text }, message.key);
      outgoing.shift();
      doubtful = undefined;
      save();
    }
  } catch (error) {
    const text = unsentText();
    [doubtful] = outgoing.splice(0);
    write(text);
    report(form, error);
  }
}

/** @param {string} text */
export function say(text) {
  report(form);
  follow();
  outgoing.push(doubtful?.text === text ? doubtful : { text, key: crypto.randomUUID() });
  doubtful = undefined;
  save();
  if (outgoing.length === 1) deliver();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = prompt.value;
  prompt.focus();
  if (!text.trim()) return;
  write("");
  say(text);
});

on("input", "#chat textarea", (box) => {
  if (box instanceof HTMLTextAreaElement) fit(box);
  if (box === prompt) save();
});

on("keydown", "#chat textarea:not(clark-widget *)", (box, event) => {
  // Safari ends a composition before its Enter arrives, and marks that only by the key code.
  if (event.isComposing || event.keyCode === 229) return;
  if (event.key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    box.closest("form")?.requestSubmit();
  } else if (event.key === "Escape" && box !== prompt) {
    box.closest("form")?.reset();
  }
});

const draft = kept("localStorage", draftKey());
doubtful = draft?.doubtful;
prompt.value ||= draft?.text ?? "";
fit(prompt);
