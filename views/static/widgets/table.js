// Downloads a table as CSV.

import { request } from "../api.js";
import { on } from "../dom.js";
import { hostOf, partOf } from "./host.js";

/** @param {Response} response */
function fileName(response) {
  const disposition = response.headers.get("Content-Disposition") ?? "";
  const [, encoded] = /filename\*=utf-8''(.+)/i.exec(disposition) ?? [];
  const [, plain = "table.csv"] = /filename="?(.+?)"?$/.exec(disposition) ?? [];
  return encoded ? decodeURIComponent(encoded) : plain.replaceAll('\\"', '"');
}

on("click", "[data-export]", (button) => {
  const host = hostOf(button);
  const body = JSON.stringify({ part: partOf(button) });
  host.perform(async () => {
    const response = await request(`${host.path}/export`, { method: "POST", body });
    const link = document.createElement("a");
    link.download = fileName(response);
    link.href = URL.createObjectURL(await response.blob());
    link.click();
    setTimeout(URL.revokeObjectURL, 60_000, link.href);
  }, true);
});
