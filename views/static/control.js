// Saves the policy whole, over the revision that the page shows.

import { attempt, fields, refresh } from "./actions.js";
import { call, Refusal } from "./api.js";
import { find, on, t, toast } from "./dom.js";

const path = "/preferences/execution.policy";
const form = find("#policy", HTMLFormElement);

function chosen() {
  const { mode, machineTurns, approvalHours, ...guardrails } = fields(form);
  const rules = [...form.querySelectorAll("select")]
    .filter((select) => select.dataset.category && select.value)
    .map((select) => ({ effectCategory: select.dataset.category, decision: select.value }));
  return { mode, machineTurns, approvalHours, rules, guardrails: { classes: [], ...guardrails } };
}

let stored = JSON.stringify(chosen());

/** An edited form is kept as it is, with its revision, when the rest of the page is drawn again. */
function markUnsaved() {
  form.toggleAttribute("data-keep", JSON.stringify(chosen()) !== stored);
}

/** Shows the policy as it is stored. */
async function reload() {
  form.removeAttribute("data-keep");
  await refresh();
  form.reset();
  stored = JSON.stringify(chosen());
  markUnsaved();
}

form.addEventListener("input", markUnsaved);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(form, async () => {
    const value = { ...JSON.parse(form.dataset.policy ?? "{}"), ...chosen() };
    try {
      await call("PUT", path, { value, expectedRevision: Number(form.dataset.revision) });
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "REVISION_MISMATCH")) throw error;
      await reload();
      throw new Refusal("", t("script.policyChanged"));
    }
    await reload();
    toast(t("script.policySaved"));
  });
});

on("click", "#undo-policy", (button) =>
  attempt(button, async () => {
    await call("POST", `${path}/undo`);
    await reload();
    toast(t("script.policyUndone"));
  }),
);

// It names no revision, so that it works at once from a page of any age.
on("click", "[data-prohibition]", (button) =>
  attempt(button, async () => {
    await call("PUT", "/preferences/execution.prohibition", { value: button.dataset.prohibition });
    await reload();
  }),
);
