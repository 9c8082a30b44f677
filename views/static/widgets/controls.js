// What any widget can do through attributes alone:
//
//   <button data-event data-input [data-strict]>       sends that event
//   <… data-picks data-event data-field [data-single]> sends all that its data-pick checkboxes have picked
//   <input data-search>                                sends query.change as the person types

import { call } from "../api.js";
import { on } from "../dom.js";
import { emit, hold, hostOf } from "./host.js";

const typingPause = 250;

/** @type {WeakMap<Element, {timer: number, release: () => void}>} */
const waiting = new WeakMap();

/**
 * Does something once a field has been left alone for a moment, or at once with no pause.
 * It takes the place of whatever waits for that field.
 * @param {Element} field
 * @param {() => unknown} act
 * @param {number} [pause]
 */
export function whenSettled(field, act, pause = typingPause) {
  clearTimeout(waiting.get(field)?.timer);
  const release = waiting.get(field)?.release ?? hold(field);
  const settle = () => {
    waiting.delete(field);
    act();
    release();
  };
  if (pause === 0) settle();
  else waiting.set(field, { release, timer: setTimeout(settle, pause) });
}

/** @param {HTMLElement} button */
function press(button) {
  const { event = "", input = "{}", strict } = button.dataset;
  if (button.ariaDisabled === "true" || !button.isConnected) return;
  emit(button, event, JSON.parse(input), { strict: strict !== undefined });
}

on("click", "clark-widget button[data-event]", (button, event) => {
  // What Next or a toggle sends follows from the last press. An action is for what was seen, and
  // a double click must not make it act twice.
  if (button.dataset.strict === undefined) hostOf(button).whenDrawn(() => press(button));
  else if (event.detail <= 1) press(button);
});

on("change", "[data-picks] [data-pick]", (box) => {
  const group = box.closest("[data-picks]");
  if (!(group instanceof HTMLElement && box instanceof HTMLInputElement)) return;
  const { picks = "[]", event = "", field = "", single } = group.dataset;
  /** @type {string[]} */
  const others = single === undefined ? JSON.parse(picks) : [];
  const id = box.dataset.pick ?? "";
  const picked = others.filter((other) => other !== id).concat(box.checked ? id : []);
  group.dataset.picks = JSON.stringify(picked);
  emit(box, event, { [field]: picked });
});

on("input", "clark-widget [data-search]", (field) => {
  if (field instanceof HTMLInputElement) whenSettled(field, () => emit(field, "query.change", { query: field.value }));
});

on("click", "clark-widget [data-pin]", (button) => {
  const host = hostOf(button);
  const pins = `${host.conversationPath}/pins`;
  const { pin } = button.dataset;
  // Its own pin is about to go, and the focus with it.
  if (button.closest("#pins")) document.getElementById("prompt")?.focus();
  host.perform(() => (pin ? call("DELETE", `${pins}/${pin}`) : call("POST", pins, { instanceId: host.instanceId })));
});
