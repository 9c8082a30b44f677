// What the commands do in a conversation. Most press a button that is on the page.

import { define } from "./commands.js";
import { find, fold, t, toast } from "./dom.js";
import { conversationId } from "./thread.js";

/**
 * Presses the last button that matches and is shown, or says why there is none.
 * @param {string} selector
 * @param {string} otherwise
 */
function press(selector, otherwise) {
  const button = [...document.querySelectorAll(selector)].findLast((candidate) => candidate.checkVisibility());
  if (button instanceof HTMLElement) button.click();
  else toast(otherwise);
}

define("stop", () => {
  const reading = !find("#reading", HTMLElement).hidden;
  press(reading ? "#reading button" : "#stop", t("script.command.notReplying"));
});
define("retry", () => press(".message > footer [data-action=retry]", t("script.command.noReply")));
define("copy", () => press("[data-role=assistant] > footer [data-copy]", t("script.command.noReply")));
define("read", () => press("[data-action=read]", t("script.command.noReply")));
define("attach", () => find("#attach", HTMLElement).click());

define("export", () => {
  if (!conversationId()) return toast(t("script.command.noReply"));
  if (find("#connection", HTMLElement).textContent) return toast(t("script.error.OFFLINE"));
  Object.assign(document.createElement("a"), {
    href: `/conversations/${conversationId()}/markdown`,
    download: "",
  }).click();
});

define("model", (name) => {
  const picker = find("#composer .model", HTMLElement);
  if (!(picker instanceof HTMLSelectElement)) return picker.click(); // It leads to the settings.
  if (!name) {
    picker.focus();
    return picker.showPicker?.();
  }
  // Of the names that hold it, the shortest is the nearest.
  const [option] = [...picker.options]
    .filter(({ disabled, text }) => !disabled && fold(text).includes(fold(name)))
    .sort((a, b) => a.text.length - b.text.length);
  if (!option) return toast(t("script.command.noModel", { Name: name }));
  option.selected = true;
  picker.dispatchEvent(new Event("change", { bubbles: true }));
});
