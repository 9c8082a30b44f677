// Uploads what is chosen or dropped into the folder that the page shows, one file at a time.

import { confirmed, keepFresh } from "./actions.js";
import { Refusal, request } from "./api.js";
import { find, on, t, toast } from "./dom.js";

/** @typedef {{name: string, read: () => Promise<File>}} Upload Its name is relative to the folder. */

const mostAtOnce = 2000;

const page = find("#files", HTMLElement);
const progress = find("#progress", HTMLElement);
const problems = find("#upload-problems", HTMLElement);
const { runner = "", path = "", most } = page.dataset;

let queue = Promise.resolve();

/**
 * Reports whether the file was stored, which it is not if the person keeps the one that is there.
 * @param {Upload} upload
 */
async function store({ name, read }) {
  const file = await read();
  if (file.size > Number(most)) throw new Error(t("script.fileTooLarge", { Size: Number(most) >> 20 }));
  const address = `/files/content?${new URLSearchParams({ runnerId: runner, path: `${path}/${name}` })}`;
  const put = { method: "PUT", headers: { "Content-Type": "application/octet-stream" }, body: file };
  try {
    await request(address, put);
  } catch (error) {
    if (!(error instanceof Refusal && error.code === "FILE_EXISTS")) throw error;
    if (!(await confirmed(t("script.replaceQuestion", { Name: name }), t("script.replace")))) return false;
    await request(`${address}&overwrite=true`, put);
  }
  return true;
}

/** @param {Upload[]} uploads */
async function storeAll(uploads) {
  if (uploads.length > mostAtOnce) throw new Error(t("script.tooManyFiles", { Most: mostAtOnce }));
  let stored = 0;
  for (const [i, upload] of uploads.entries()) {
    progress.textContent = t("script.uploading", { Name: upload.name, Number: i + 1, Total: uploads.length });
    try {
      if (await store(upload)) stored++;
    } catch (error) {
      complain(error, `“${upload.name}”: `);
    }
  }
  progress.textContent = "";
  await keepFresh();
  if (stored > 0) toast(t("script.uploaded", { Number: stored, Total: uploads.length }));
}

/**
 * @param {unknown} error
 * @param {string} [about]
 */
function complain(error, about = "") {
  problems.append(`${about}${error instanceof Error ? error.message : error}\n`);
}

/** @param {() => Upload[] | Promise<Upload[]>} list */
function enqueue(list) {
  problems.replaceChildren();
  queue = queue.then(list).then(storeAll).catch(complain);
}

/**
 * Adds a dropped file, or those in a dropped folder. It stops once there are too many.
 * @param {FileSystemEntry} entry
 * @param {Upload[]} uploads
 */
async function gather(entry, uploads) {
  if (entry.isFile) {
    const file = /** @type {FileSystemFileEntry} */ (entry);
    uploads.push({ name: entry.fullPath.slice(1), read: () => new Promise((done, fail) => file.file(done, fail)) });
    return;
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  while (uploads.length <= mostAtOnce) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((done, fail) => reader.readEntries(done, fail));
    if (batch.length === 0) return;
    for (const child of batch) await gather(child, uploads);
  }
}

/** @param {File} file */
function uploadOf(file) {
  return { name: file.name, read: async () => file };
}

/** @param {DragEvent} event */
function accepts(event) {
  return event.dataTransfer?.types.includes("Files") && document.getElementById("chooser");
}

on("click", "#upload", () => find("#chooser", HTMLInputElement).click());
on("change", "#chooser", () => {
  const chooser = find("#chooser", HTMLInputElement);
  const uploads = [...(chooser.files ?? [])].map(uploadOf);
  chooser.value = "";
  enqueue(() => uploads);
});

document.addEventListener("dragover", (event) => {
  if (!accepts(event)) return;
  event.preventDefault();
  page.classList.add("dropping");
});
document.addEventListener("dragleave", () => page.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  if (!accepts(event)) return;
  event.preventDefault();
  page.classList.remove("dropping");
  // The items cannot be read once this handler has returned.
  const dropped = [...(event.dataTransfer?.items ?? [])].map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
  enqueue(async () => {
    /** @type {Upload[]} */
    const uploads = [];
    for (const item of dropped) {
      if (item instanceof File) uploads.push(uploadOf(item));
      else if (item) await gather(item, uploads);
    }
    return uploads;
  });
});

addEventListener("beforeunload", (event) => progress.textContent && event.preventDefault());
