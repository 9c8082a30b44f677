// The service worker shows pushes and opens what a notification is about. It caches nothing.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim()));

// Every push is shown: browsers end a subscription whose pushes are not.
worker.addEventListener("push", (event) => {
  const { itemId, title, body, path } = event.data?.json() ?? {};
  event.waitUntil(worker.registration.showNotification(title ?? "Clark", { body, tag: itemId, data: path }));
});

/** @param {string} path */
async function openItem(path) {
  const [tab] = await worker.clients.matchAll({ type: "window" });
  if (!tab) return worker.clients.openWindow(path);
  await tab.focus().catch(() => {}); // The item is still worth opening.
  return tab.navigate(path);
}

worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openItem(event.notification.data ?? "/app/inbox"));
});
