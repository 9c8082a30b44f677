// Usage: oauth-client.mjs MCP_URL
//
// The official SDK's client connects with nothing but the address. It prints where its
// person must go, and exits with 0 once it has made a call, refreshed and made another.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const address = new URL(process.argv[2]);
const callback = createServer().listen(0, "127.0.0.1");
await once(callback, "listening");

const kept = {};
const authProvider = {
  redirectUrl: `http://127.0.0.1:${callback.address().port}/callback`,
  clientMetadata: { client_name: "TypeScript <peer>", redirect_uris: ["http://127.0.0.1/callback"] },
  state: () => "peer state",
  clientInformation: () => kept.client,
  saveClientInformation: (client) => Object.assign(kept, { client }),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => Object.assign(kept, { tokens }),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => Object.assign(kept, { verifier }),
  redirectToAuthorization: (url) => console.log(url.href),
};
const transport = () => new StreamableHTTPClientTransport(address, { authProvider });
const client = new Client({ name: "peer", version: "1" });

const refused = transport();
await assert.rejects(client.connect(refused), UnauthorizedError);

const [request, response] = await once(callback, "request");
response.writeHead(200, { "Content-Type": "text/html" }).end("<h1>Back in the app</h1>");
const told = new URL(request.url, authProvider.redirectUrl).searchParams;
assert.equal(told.get("state"), "peer state");
assert.equal(told.get("iss"), address.origin);
await refused.finishAuth(told.get("code"));

await client.connect(transport());
await client.listTools(); // From here on, it checks results against their schemas.
const ask = async (text) => (await client.callTool({ name: "ask_clark", arguments: { text } })).structuredContent.reply;
assert.equal(await ask("first"), "You said: first");

const first = kept.tokens;
kept.tokens = { ...first, access_token: "expired" };
assert.equal(await ask("second"), "You said: second");
assert.notEqual(kept.tokens.refresh_token, first.refresh_token);
process.exit(0);
