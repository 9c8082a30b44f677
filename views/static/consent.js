// The pages on which a person lets an app or a terminal in.

import { attempt, fields, fill } from "./actions.js";
import { call } from "./api.js";
import { find, on } from "./dom.js";

/**
 * Shows one element in place of another.
 * @param {string} from
 * @param {string} to
 */
function replace(from, to) {
  find(from, HTMLElement).hidden = true;
  const shown = find(to, HTMLElement);
  shown.hidden = false;
  shown.focus();
  return shown;
}

/**
 * Sends the decision of the button that submitted a form, and follows the reply's address, if any.
 * @param {HTMLElement} form
 * @param {Event} event
 * @param {string} path
 * @param {Record<string, any>} [more]
 */
function decide(form, event, path, more) {
  event.preventDefault();
  const granted = event instanceof SubmitEvent && event.submitter?.getAttribute("value") === "granted";
  const decision = granted ? "granted" : "denied";
  attempt(form, async () => {
    const { url } = await call("POST", path, { ...fields(form), ...more, decision });
    replace("#asking", `#${decision}`);
    if (url) location.replace(url);
  });
}

on("submit", "#consent", (form, event) => decide(form, event, "/consents"));

/** The code whose terminal is shown, which the field may no longer hold. */
let previewed = {};

on("submit", "#device-code", (form, event) => {
  event.preventDefault();
  attempt(form, async () => {
    previewed = fields(form);
    const device = await call("POST", "/device-logins/preview", previewed);
    const asking = replace("#device-code", "#device");
    fill(asking, device);
    for (const radio of asking.querySelectorAll("input")) {
      if (device.scopes.includes(radio.value)) radio.checked = true;
      else radio.closest("label")?.remove();
    }
  });
});

on("submit", "#device", (form, event) => decide(form, event, "/device-logins/decide", previewed));
