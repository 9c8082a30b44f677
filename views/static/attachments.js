// The files of the message that is being written. Each is uploaded as soon as it is picked,
// dropped or pasted.

import { report } from "./actions.js";
import { call, Refusal, request } from "./api.js";
import { announce, find, on, t } from "./dom.js";

/** @typedef {{attachmentId: string, filename: string}} Attached */

const chat = find("#chat", HTMLElement);
const tray = find("#attached", HTMLElement);
const chooser = find("#attach-chooser", HTMLInputElement);

export class Tray {
  /** @type {Map<Element, Attached>} */
  #stored = new Map();
  #uploads = Promise.resolve(true);
  #pending = 0;
  #conversation;
  #changed;
  #failed;

  /**
   * @param {() => Promise<string>} conversation Gives the id of the one that files are stored with.
   * @param {() => void} changed
   * @param {() => void} failed Follows each upload that has not arrived.
   */
  constructor(conversation, changed, failed) {
    this.#conversation = conversation;
    this.#changed = changed;
    this.#failed = failed;
  }

  get files() {
    return [...this.#stored.values()];
  }

  /** While files are on their way, a promise of whether they all arrive. */
  get uploading() {
    return this.#pending > 0 ? this.#uploads : undefined;
  }

  /** @param {Attached[]} files Are stored already. */
  put(files) {
    for (const file of files) this.#stored.set(this.#chip(file.filename), file);
  }

  /** Empties it, for a message. */
  take() {
    const { files } = this;
    for (const chip of this.#stored.keys()) chip.remove();
    this.#stored.clear();
    return files;
  }

  /** @param {File[]} files */
  add(files) {
    report(tray);
    if (this.#pending === 0) this.#uploads = Promise.resolve(true);
    for (const file of files) {
      if (tray.children.length >= Number(tray.dataset.most)) {
        report(tray, new Error(t("script.tooManyAttachments", { Most: tray.dataset.most ?? "" })));
        break;
      }
      const cancel = new AbortController();
      const chip = this.#chip(file.name, cancel);
      chip.ariaBusy = "true";
      this.#pending++;
      this.#uploads = this.#uploads.then(async (earlier) => (await this.#upload(file, chip, cancel.signal)) && earlier);
    }
  }

  /**
   * @param {File} file
   * @param {Element} chip
   * @param {AbortSignal} signal
   */
  async #upload(file, chip, signal) {
    try {
      const largest = Number(tray.dataset.largest);
      if (file.size > largest) throw new Refusal("TOO_BIG", t("script.fileTooLarge", { Size: largest / 2 ** 20 }));
      const path = `/conversations/${await this.#conversation()}/attachments?filename=${encodeURIComponent(file.name)}`;
      const response = await request(path, { method: "POST", body: file, signal });
      const { attachmentRef, localProblem } = await response.json();
      const { attachmentId, filename } = attachmentRef;
      const problem = localProblem ?? attachmentRef.problem;
      this.#stored.set(chip, { attachmentId, filename });
      chip.ariaBusy = null;
      announce(t("script.attached", { Name: filename }));
      this.#changed();
      if (problem) report(tray, new Error(`${filename}: ${t("script.unreadable", { Reason: problem })}`));
      return true;
    } catch (error) {
      chip.remove();
      const reason = error instanceof Error ? error.message : "";
      if (!signal.aborted) report(tray, new Error(reason.includes(file.name) ? reason : `${file.name}: ${reason}`));
      return false;
    } finally {
      this.#pending--;
      if (!this.#stored.has(chip)) this.#failed();
    }
  }

  /**
   * @param {string} name
   * @param {AbortController} [cancel]
   */
  #chip(name, cancel) {
    const chip = document.importNode(
      find("li", HTMLElement, find("#attached-file", HTMLTemplateElement).content),
      true,
    );
    const remove = find("button", HTMLElement, chip);
    find("bdi", HTMLElement, chip).textContent = chip.title = name;
    remove.ariaLabel = t("script.removeAttachment", { Name: name });
    remove.addEventListener("click", () => {
      const stored = this.#stored.get(chip);
      // If that fails, the file is still listed under Artifacts.
      if (stored) call("DELETE", `/artifacts/${stored.attachmentId}`).catch(() => {});
      cancel?.abort();
      this.#stored.delete(chip);
      chip.remove();
      find("#prompt", HTMLElement).focus();
      report(tray);
      this.#changed();
    });
    tray.append(chip);
    return chip;
  }
}

/** @param {(files: File[]) => void} add Gets the files that are picked, dropped or pasted. */
export function onFiles(add) {
  on("click", "#attach", () => chooser.click());
  chooser.addEventListener("change", () => {
    add([...(chooser.files ?? [])]);
    chooser.value = "";
  });
  on("paste", "#prompt", (_, event) => {
    const { files, types } = event.clipboardData ?? new DataTransfer();
    // A spreadsheet or a word processor offers a picture of its text too.
    if (files.length === 0 || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    add([...files]);
  });
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    chat.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      chat.toggleAttribute("data-dropping", type === "dragover");
      if (type === "drop") add([...event.dataTransfer.files]);
    });
  }
}

/** @param {Element} message Returns the ids of its files that have not been deleted. */
export async function attachmentsOf(message) {
  const ids = [...message.querySelectorAll("[data-attachment]")].map((file) => file.getAttribute("data-attachment"));
  const found = ids.map((id) =>
    call("GET", `/attachments/${id}`).then(
      ({ attachmentRef }) => [String(attachmentRef.attachmentId)],
      (error) => (error.code === "ARTIFACT_NOT_FOUND" ? [] : Promise.reject(error)),
    ),
  );
  return (await Promise.all(found)).flat();
}
