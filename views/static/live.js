// The tab's one socket. It reconnects for ever, and each feature hears its own types of frame.

import { call, checkOrigin, Refusal } from "./api.js";
import { find, t } from "./dom.js";

// The server sends a beat every 30 seconds.
const silenceLimit = 75_000;
const longestWait = 15_000;

/** @type {Map<string, (data: any) => void>} */
const handlers = new Map();
/** @type {(() => void)[]} */
const openers = [];
const status = find("#connection", HTMLElement);

/** @type {WebSocket | undefined} */
let socket;
let failures = 0;
let timer = 0;

/**
 * @param {string} type
 * @param {(data: any) => void} handle
 */
export function onFrame(type, handle) {
  handlers.set(type, handle);
}

/**
 * Calls opened for each connection, since a new one knows nothing of the tab.
 * @param {() => void} opened
 */
export function onOpen(opened) {
  openers.push(opened);
  if (socket?.readyState === WebSocket.OPEN) opened();
}

/** @param {{type: string} & Record<string, unknown>} frame Dropped while there is no connection. */
export function send(frame) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(frame));
}

/**
 * @param {() => void} next
 * @param {number} delay
 */
function schedule(next, delay) {
  clearTimeout(timer);
  timer = setTimeout(next, delay);
}

function disconnect() {
  clearTimeout(timer);
  if (socket) socket.onopen = socket.onmessage = socket.onclose = null;
  socket?.close();
  socket = undefined;
  delete document.body.dataset.live;
}

function connect() {
  disconnect();
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/app/live`);
  schedule(lost, silenceLimit);
  socket.onclose = lost;
  socket.onopen = () => {
    for (const opened of openers) opened();
  };
  socket.onmessage = (event) => {
    if (failures > 0) status.textContent = "";
    failures = 0;
    document.body.dataset.live ??= "true";
    schedule(lost, silenceLimit);
    const { type, data } = JSON.parse(event.data);
    handlers.get(type)?.(data);
  };
}

async function lost() {
  disconnect();
  status.textContent = t("script.reconnecting");
  // Spread out, so that a node's tabs do not all return at once.
  schedule(connect, Math.min(longestWait, 500 * 2 ** failures++) * (0.5 + Math.random()));
  // A socket does not say why it was refused.
  try {
    checkOrigin();
    await call("GET", "/account");
  } catch (error) {
    if (!(error instanceof Refusal)) return;
    if (error.code === "ORIGIN_MISMATCH") status.textContent = error.message;
    if (error.code === "UNAUTHENTICATED" || error.code === "ACCOUNT_SUSPENDED") location.reload();
  }
}

function resume() {
  if (!socket && !document.hidden) connect();
}

addEventListener("pagehide", disconnect);
addEventListener("pageshow", resume);
addEventListener("online", resume);
document.addEventListener("visibilitychange", resume);
connect();
