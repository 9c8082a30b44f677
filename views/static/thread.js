// Keeps the messages on the page as the server says they are.

import { attempt } from "./actions.js";
import { drawn } from "./api.js";
import { announce, find, morph, morphChildren, parse, t } from "./dom.js";
import { onFrame, onOpen, send } from "./live.js";
import { rememberPlace } from "./place.js";
import { followWidgets } from "./widgets.js";

/** @typedef {{id: string, html?: string}} Drawn */
/** @typedef {{widgets?: Record<string, string>, pins?: string}} Widgets */
/** @typedef {{title: string, busy: boolean, hasOlder: boolean, messages: Drawn[]} & Widgets} Timeline */

// More than the server's page, so that it never draws a message twice.
const drawnReported = 60;
const nearEnd = 48;

const chat = find("#chat", HTMLElement);
const scroller = find("#scroller", HTMLElement);
const messages = find("#messages", HTMLElement);
const older = find("#older", HTMLElement);
const latest = find("#latest", HTMLElement);

let following = true;
let lastTop = 0;

/** Empty until a new chat's first message. */
export function conversationId() {
  return chat.dataset.conversation ?? "";
}

/** @param {string} id The conversation that this new chat has become, or "" for a new chat again. */
export function become(id) {
  chat.dataset.conversation = id;
  history.replaceState(null, "", id ? `/app/c/${id}` : "/app");
  rememberPlace();
  watch();
}

function watch() {
  if (!conversationId()) return;
  const accepted = [...messages.querySelectorAll(":scope > [data-delivery=accepted]")].slice(-drawnReported);
  send({ type: "watch", conversationId: conversationId(), drawn: accepted.map((message) => message.id) });
}

/** Shows the newest words, and goes on doing so until the person scrolls away. */
export function follow() {
  following = true;
  lastTop = scroller.scrollTop;
  keepUp();
}

function noticeScrolling() {
  const top = scroller.scrollTop;
  const distance = scroller.scrollHeight - scroller.clientHeight - top;
  if (top < lastTop && distance > 2) following = false;
  else if (top > lastTop && distance < nearEnd) following = true;
  lastTop = top;
  latest.hidden = following || !messages.firstElementChild;
}

/** Stays at the end after the messages have grown, unless the person has scrolled away. */
export function keepUp() {
  noticeScrolling(); // A frame can arrive before the scroll event does.
  if (following && messages.firstElementChild) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

/** Adds the page before the first message, without moving what is on screen. */
export async function loadOlder() {
  const first = messages.firstElementChild;
  const before = first?.getAttribute("data-sequence");
  const page = parse(
    await drawn(`/app/parts/conversations/${conversationId()}/messages?before=${before}`),
  ).firstElementChild;
  if (!first || !page || first !== messages.firstElementChild) return;
  const top = first.getBoundingClientRect().top;
  messages.prepend(...page.children);
  older.hidden = !page.hasAttribute("data-has-older");
  scroller.scrollTop += first.getBoundingClientRect().top - top;
}

/**
 * Returns a message's element, brought up to date. A new one is not yet on the page.
 * @param {Drawn} message
 */
function draw({ id, html }) {
  const element = document.getElementById(id);
  const fresh = html ? parse(html).firstElementChild : null;
  // Of an accepted message, only the cards change.
  const changes = element?.dataset.delivery !== "accepted" || element.querySelector(".request");
  if (element && fresh && changes) morph(element, fresh);
  return element ?? fresh;
}

/**
 * Redraws a message above the newest page, which the socket does not follow.
 * @param {Element} message
 */
async function redrawOlder(message) {
  const before = Number(message.getAttribute("data-sequence")) + 1;
  const page = parse(await drawn(`/app/parts/conversations/${conversationId()}/messages?before=${before}`));
  const fresh = page.getElementById(message.id);
  if (fresh) morph(message, fresh);
}

/** @param {boolean} busy */
function setBusy(busy) {
  if (busy === chat.hasAttribute("data-busy")) return;
  if (!busy && document.activeElement?.id === "stop") find("#prompt", HTMLElement).focus();
  chat.toggleAttribute("data-busy", busy);
  const reply = messages.querySelectorAll(":scope > :last-child > .blocks > :not(details, .activity)");
  announce(busy ? t("script.replying") : [...reply].map((block) => block.ariaLabel ?? block.textContent).join(" "));
}

onFrame("timeline", (/** @type {Timeline} */ timeline) => {
  const wanted = timeline.messages.flatMap((message) => draw(message) ?? []);
  // Older pages stay only if they still join up with the newest.
  const present = [...messages.children];
  const earlier = timeline.hasOlder && wanted[0]?.isConnected ? present.indexOf(wanted[0]) : 0;
  for (const message of present.slice(earlier)) if (!wanted.includes(message)) message.remove();
  for (const message of present.slice(0, earlier)) {
    if (message.querySelector(".request[data-open]")) attempt(message, () => redrawOlder(message));
  }
  if (earlier === 0) older.hidden = !timeline.hasOlder;
  let next = messages.children.item(earlier);
  for (const message of wanted) {
    if (message === next) next = message.nextElementSibling;
    else messages.insertBefore(message, next);
  }
  if (timeline.title) {
    for (const title of document.querySelectorAll("#page-title, #thread-title")) title.textContent = timeline.title;
    document.title = `${timeline.title} · Clark`;
  }
  morphChildren(find("#pins", HTMLElement), parse(timeline.pins ?? ""));
  followWidgets(timeline.widgets ?? {});
  setBusy(timeline.busy);
  keepUp();
});

onFrame("draft", (/** @type {Drawn} */ draft) => {
  const element = draw(draft);
  if (element && !element.isConnected) messages.insertBefore(element, messages.querySelector("[data-delivery=queued]"));
  keepUp();
});

onFrame("blocks", (/** @type {{id: string, count: number, blocks: Record<number, string>}} */ draft) => {
  const blocks = document.getElementById(draft.id)?.querySelector(".blocks");
  if (!blocks) return;
  for (const [index, html] of Object.entries(draft.blocks)) {
    const block = blocks.children[Number(index)];
    const fresh = parse(html).firstElementChild;
    if (block && fresh) morph(block, fresh);
    else if (fresh) blocks.append(fresh);
  }
  while (blocks.childElementCount > draft.count) blocks.lastElementChild?.remove();
  keepUp();
});

onFrame("gone", (/** @type {string} */ id) => id === conversationId() && location.replace("/app"));
onOpen(watch);

scroller.addEventListener("scroll", noticeScrolling);
messages.addEventListener("load", keepUp, true); // A widget's styles change its height.
new ResizeObserver(keepUp).observe(scroller);
latest.addEventListener("click", follow);
older.addEventListener("click", () => attempt(older, loadOlder));

// A link from a search leads to one message.
const linked = document.getElementById(location.hash.slice(1));
if (linked?.parentElement === messages) {
  following = false;
  linked.scrollIntoView({ block: "center" });
}
keepUp();
