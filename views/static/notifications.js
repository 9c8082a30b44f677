// The settings of notifications.

import { attempt, report } from "./actions.js";
import { call } from "./api.js";
import { find, on, t, toast } from "./dom.js";
import { disable, enable, enabled, failure, obstacle, show } from "./notify.js";

const here = find("#notify-here", HTMLInputElement);
const form = find("#notification-settings", HTMLFormElement);
const zones = find("select", HTMLSelectElement, form);

/** @param {{subscribed: boolean, failure?: string}} push */
function check(push) {
  if (push.failure || !push.subscribed) throw failure(push.failure ?? "noPush");
}

on("change", "#notify-here", async () => {
  await attempt(here, here.checked ? enable : disable);
  here.checked = enabled();
});

on("click", "#notify-test", (button) =>
  attempt(button, async () => {
    if (!enabled()) throw failure("off");
    if (obstacle() && obstacle() !== "notShown") throw failure(obstacle());
    await show({ itemId: "test", title: t("script.notify.testTitle"), body: "", path: location.pathname });
    const push = await call("GET", "/push");
    check(push.subscribed ? await call("POST", "/push/test") : push);
    toast(t("script.notify.tested"));
  }),
);

on("submit", "#notification-settings", (_, event) => {
  event.preventDefault();
  const chosen = new FormData(form);
  const value = {
    groups: {
      waitingApprovals: chosen.has("waitingApprovals"),
      backgroundResults: chosen.has("backgroundResults"),
      updates: chosen.has("updates"),
      otherDevices: form.hasAttribute("data-other-devices"),
    },
    web: chosen.has("web"),
    os: chosen.has("os"),
    quietHours: { enabled: chosen.has("quiet"), start: chosen.get("start"), end: chosen.get("end") },
  };
  attempt(form, async () => {
    await call("PUT", "/preferences/experience.timeZone", { value: zones.value });
    await call("PUT", "/preferences/inbox.notifications", { value });
    toast(find("[data-saved]", HTMLElement, form).dataset.saved ?? "");
  });
});

// Until quiet hours are in use, the default zone gives way to this device's.
const stored = zones.value;
const device = Intl.DateTimeFormat().resolvedOptions().timeZone;
const names = new Set([stored, device, "UTC", ...Intl.supportedValuesOf("timeZone")]);
zones.replaceChildren(...[...names].sort().map((name) => new Option(name)));
zones.value = stored === "UTC" && !new FormData(form).has("quiet") ? device : stored;

here.checked = enabled();
if (obstacle()) {
  report(here, failure(obstacle()));
} else if (enabled()) {
  call("GET", "/push")
    .then(check)
    .catch((error) => report(here, error));
}
