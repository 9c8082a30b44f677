// The settings of map tiles. The key is saved apart from the policy, for the origin in the form.

import { attempt, fields, refresh } from "./actions.js";
import { call, request } from "./api.js";
import { find, on, t, toast } from "./dom.js";

const policyPath = "/preferences/maps.tilePolicy";

/**
 * @param {HTMLElement} source
 * @param {() => Promise<unknown>} work
 */
function change(source, work) {
  return attempt(source, async () => {
    await work();
    await refresh();
    const form = find("#tile-policy", HTMLFormElement);
    form.reset();
    if (source.hidden) find("#tile-provider summary", HTMLElement).focus();
    toast(form.dataset.done ?? "");
  });
}

on("submit", "#tile-policy", (form, event) => {
  event.preventDefault();
  const { place, keyName, tileKey, ...policy } = fields(form);
  const credential = place && { secret: "maps:tiles", [place]: keyName };
  change(form, async () => {
    await call("PUT", policyPath, { value: { ...policy, credential } });
    if (place && tileKey) await call("PUT", "/map-tiles/key", { origin: policy.origin, value: tileKey });
  });
});
on("click", "#tiles-off", (button) => change(button, () => call("PUT", policyPath, { value: null })));
on("click", "#undo-tiles", (button) => change(button, () => call("POST", `${policyPath}/undo`)));
on("click", "#try-tile", (button) =>
  attempt(button, async () => {
    await request("/map-tiles/0/0/0");
    toast(t("script.maps.works"));
  }),
);
