// The buttons of approval, question and effect cards, on whichever page they are.

import { attempt, fields, keepFresh } from "./actions.js";
import { call, Refusal } from "./api.js";
import { on, t, toast } from "./dom.js";

/** Refusals that mean the card is about to be redrawn without its form. */
const overtaken =
  /^(APPROVAL_ALREADY_DECIDED|APPROVAL_EXPIRED|QUESTION_CLOSED|ALREADY_ASKED_AGAIN|EFFECT_NOT_UNKNOWN)$/;

/**
 * @param {HTMLElement} form
 * @param {string} path
 * @param {unknown} [body]
 */
function settle(form, path, body) {
  const card = form.closest("section");
  const inDrawnPart = form.closest("[data-refresh]");
  return attempt(form, async () => {
    card?.focus({ preventScroll: true }); // The control that has the focus is about to go.
    try {
      await call("POST", path, body);
    } catch (error) {
      if (!(error instanceof Refusal && overtaken.test(error.code))) throw error;
      toast(error.message);
    }
    if (inDrawnPart) await keepFresh();
  });
}

/** @param {HTMLElement} form */
function questionPath(form) {
  const conversationId = form.closest("[data-conversation]")?.getAttribute("data-conversation");
  return `/conversations/${conversationId}/questions/${form.dataset.question}`;
}

/** @param {SubmitEvent} event */
function pressed(event) {
  return event.submitter?.getAttribute("value");
}

on("click", "[data-allow]", (button, event) => {
  const form = button.closest("form");
  // The second half of a double click may land on the next card.
  if (!form || event.detail > 1) return;
  const { decide = "", digest } = form.dataset;
  settle(form, decide, { decision: "granted", digest, remember: button.dataset.allow || undefined });
});

on("submit", "form[data-decide]", (form, event) => {
  event.preventDefault();
  settle(form, form.dataset.decide ?? "", { ...fields(form), decision: "denied", digest: form.dataset.digest });
});

on("submit", "form[data-reconcile]", (form, event) => {
  event.preventDefault();
  settle(form, form.dataset.reconcile ?? "", { outcome: pressed(event) });
});

on("submit", "form[data-question]", (form, event) => {
  event.preventDefault();
  const answer = pressed(event) ? { confirmed: pressed(event) === "yes" } : fields(form);
  if (Object.keys(answer).length > 0) settle(form, `${questionPath(form)}/answer`, answer);
  else attempt(form, () => Promise.reject(new Refusal("", t("script.chooseAnswer"))));
});

on("click", "[data-question-action]", (button) => {
  const form = button.closest("form");
  if (form) settle(form, `${questionPath(form)}/${button.dataset.questionAction}`);
});

// A typed answer takes the place of a single choice, which could not be unticked otherwise.
on("input", "form[data-question] input[name=text]", (input) => {
  const chosen = input.closest("form")?.querySelector("[type=radio]:checked");
  if (chosen instanceof HTMLInputElement) chosen.checked = false;
});

on("keydown", "form[data-question] textarea", (box, event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  box.closest("form")?.requestSubmit();
});
