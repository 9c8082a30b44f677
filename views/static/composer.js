// The box that a person writes in. What they wrote is kept in this browser until the
// server has stored it.

import { report } from "./actions.js";
import { call, Refusal, request, sendMessage } from "./api.js";
import { onFiles, Tray } from "./attachments.js";
import { find, meta, on } from "./dom.js";
import { onOpen } from "./live.js";
import { mentionedIn, picked, referring } from "./mentions.js";
import { commandIn } from "./slash.js";
import { keep, kept } from "./storage.js";
import { become, conversationId, follow } from "./thread.js";

/** @typedef {{text: string, files: import("./attachments.js").Attached[], key: string}} Outgoing */

const form = find("#composer", HTMLFormElement);
const prompt = find("#prompt", HTMLTextAreaElement);
const tray = new Tray(conversation, save, takeBack);

/** @type {Outgoing[]} */
const outgoing = [];
/**
 * The last message whose fate is unknown. Sent again unchanged, it has the same key,
 * so it cannot be stored twice.
 * @type {Outgoing | undefined}
 */
let doubtful;
/** @type {Promise<void> | undefined} */
let creating;
/** For the conversation that this page began, until a message may have reached it. */
let discardPermit = "";

function draftKey() {
  return `draft/${meta("user")}/${conversationId()}`;
}

function unsentText() {
  return [...outgoing.map((message) => message.text), prompt.value].filter(Boolean).join("\n\n");
}

function save() {
  const text = unsentText();
  const files = [...outgoing.flatMap((message) => message.files), ...tray.files];
  const draft = { text, files, references: mentionedIn(text), doubtful: outgoing[0] ?? doubtful };
  keep("localStorage", draftKey(), text || files.length ? draft : null);
}

/** @param {string} id The conversation that the page and its draft now belong to. */
function moveTo(id) {
  keep("localStorage", draftKey(), null);
  become(id);
  save();
}

/** Makes this a new chat again, if what it was begun for has been refused. */
function takeBack() {
  if (!discardPermit || outgoing.length > 0 || tray.files.length > 0 || tray.uploading) return;
  // If this fails, an empty conversation stays in the list.
  call("POST", `/conversations/${conversationId()}/discard`, { discardPermit }).catch(() => {});
  discardPermit = "";
  moveTo("");
}

/** Returns the id of this conversation, which a new chat becomes once it has something to store. */
async function conversation() {
  if (!conversationId()) {
    creating ??= request("/conversations", { method: "POST", headers: { "Clark-Provisional": "true" } })
      .then((response) => response.json())
      .then((created) => {
        discardPermit = created.discardPermit;
        moveTo(created.conversationId);
      });
    await creating.finally(() => {
      creating = undefined;
    });
  }
  return conversationId();
}

/** @param {Outgoing["files"]} [files] */
function idsOf(files = []) {
  return files.map((file) => file.attachmentId);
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
    const id = await conversation();
    for (let message = outgoing[0]; message; message = outgoing[0]) {
      const { text, files, key } = message;
      await sendMessage(id, { text, attachmentIds: idsOf(files), ...referring(mentionedIn(text)) }, key);
      outgoing.shift();
      discardPermit = "";
      doubtful = undefined;
      save();
    }
  } catch (error) {
    const text = unsentText();
    tray.put(outgoing.flatMap((message) => message.files));
    [doubtful] = outgoing.splice(0);
    write(text);
    report(form, error);
    unreachable = error instanceof Refusal && error.code === "OFFLINE";
    if (!(error instanceof Refusal) || unreachable || error.code === "UNAVAILABLE") discardPermit = "";
    takeBack();
  }
}

let unreachable = false;
onOpen(() => {
  if (unreachable) report(form);
  unreachable = false;
});

/**
 * @param {string} text
 * @param {Outgoing["files"]} [files]
 */
export function say(text, files = []) {
  report(form);
  follow();
  const key = doubtful?.text === text && idsOf(doubtful.files).join() === idsOf(files).join() && doubtful.key;
  outgoing.push({ text, files, key: key || crypto.randomUUID() });
  doubtful = undefined;
  save();
  if (outgoing.length === 1) deliver();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  prompt.focus();
  const command = commandIn(prompt.value);
  if (command) {
    write("");
    return command();
  }
  // A message does not go without a file that was meant for it.
  while (tray.uploading) if (!(await tray.uploading)) return;
  const text = prompt.value;
  if (!text.trim() && tray.files.length === 0) return;
  write("");
  say(text, tray.take());
});

onFiles((files) => tray.add(files));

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
picked.push(...(draft?.references ?? []));
tray.put(draft?.files ?? []);
prompt.value ||= draft?.text ?? "";
fit(prompt);
