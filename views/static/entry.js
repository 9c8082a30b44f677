// The pages that sign in and enrol.

import { attempt, fields, report } from "./actions.js";
import { find, on } from "./dom.js";
import { checkPasskeys, createPasskey, signIn } from "./passkey.js";
import { keep, kept } from "./storage.js";

// A recovery code leads through the enrolment page, and then on to where the person was going.
const wayBack = "after-recovery";
const next = document.querySelector("#sign-in")?.getAttribute("data-next");
if (next) keep("sessionStorage", wayBack, next);

on("submit", "#sign-in", (form, event) => {
  event.preventDefault();
  attempt(form, async () => {
    await signIn();
    location.replace(form.dataset.next ?? "/app");
  });
});

on("submit", "#enrol", (form, event) => {
  event.preventDefault();
  attempt(form, async () => {
    const { userId, recoveryCodes } = await createPasskey("/auth/enroll/begin", "/auth/enroll/finish", fields(form));
    if (recoveryCodes) keep("sessionStorage", `codes/${userId}`, recoveryCodes);
    location.replace(kept("sessionStorage", wayBack) ?? "/app");
  });
});

try {
  checkPasskeys();
} catch (error) {
  report(find("#sign-in, #enrol", HTMLFormElement), error);
}
