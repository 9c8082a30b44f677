// The settings that are more than one call to the API.

import { attempt, refresh } from "./actions.js";
import { on } from "./dom.js";
import { createPasskey } from "./passkey.js";

const year = 365 * 24 * 60 * 60;

on("click", "#add-passkey", (button) =>
  attempt(button, async () => {
    await createPasskey("/passkeys/begin", "/passkeys");
    await refresh();
  }),
);

// A cookie, so that the server draws the next page in the right colours from the start.
on("change", "[name=theme]", (radio) => {
  const theme = radio.getAttribute("value") ?? "system";
  document.documentElement.dataset.theme = theme;
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API is too new to count on.
  document.cookie = `clark_theme=${theme}; Path=/; Max-Age=${year}; SameSite=Lax`;
});
