// WebAuthn exchanges. Options and credentials are converted here rather than by the
// browser's own JSON methods, which password managers' stand-ins often lack.

import { call, checkOrigin, Refusal } from "./api.js";

/** @param {string} text */
function bytes(text) {
  return Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
}

/** @param {ArrayBuffer} buffer */
function base64url(buffer) {
  const text = btoa(String.fromCharCode(...new Uint8Array(buffer)));
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** @param {{id: string}[] | undefined} list */
function descriptors(list) {
  return (list ?? []).map((descriptor) => ({ ...descriptor, id: bytes(descriptor.id) }));
}

/** Refuses where no passkey could work. */
export function checkPasskeys() {
  checkOrigin();
  if (!window.PublicKeyCredential) throw new Refusal("NO_WEBAUTHN");
}

/** @param {Promise<Credential | null>} prompt */
async function answer(prompt) {
  const credential = /** @type {PublicKeyCredential | null} */ (
    await prompt.catch((/** @type {Error} */ error) => {
      if (error.name === "NotAllowedError" || error.name === "AbortError") return null;
      if (error.name === "InvalidStateError") throw new Refusal("PASSKEY_EXISTS");
      throw new Refusal(error.name, error.message);
    })
  );
  if (!credential) throw new Refusal("PASSKEY_CANCELLED");
  const source = /** @type {Record<string, any>} */ (credential.response);
  /** @type {Record<string, unknown>} */
  const response = { transports: source.getTransports?.() };
  for (const name of ["clientDataJSON", "attestationObject", "authenticatorData", "signature", "userHandle"]) {
    if (source[name]) response[name] = base64url(source[name]);
  }
  return { id: credential.id, rawId: base64url(credential.rawId), type: credential.type, response };
}

/**
 * Creates a passkey, and returns the reply of the operation that stores it.
 * @param {string} beginPath
 * @param {string} finishPath
 * @param {unknown} [body]
 */
export async function createPasskey(beginPath, finishPath, body) {
  checkPasskeys();
  const { ceremony, options } = await call("POST", beginPath, body);
  const publicKey = {
    ...options,
    challenge: bytes(options.challenge),
    user: { ...options.user, id: bytes(options.user.id) },
    excludeCredentials: descriptors(options.excludeCredentials),
  };
  return call("POST", finishPath, { ceremony, credential: await answer(navigator.credentials.create({ publicKey })) });
}

export async function signIn() {
  checkPasskeys();
  const { ceremony, options } = await call("POST", "/auth/sign-in/begin");
  const publicKey = {
    ...options,
    challenge: bytes(options.challenge),
    allowCredentials: descriptors(options.allowCredentials),
  };
  const credential = await answer(navigator.credentials.get({ publicKey }));
  await call("POST", "/auth/sign-in/finish", { ceremony, credential });
}
