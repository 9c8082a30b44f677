// Usage: generated-client.mjs OPENAPI_FILE OUT_DIR, with CLARK_TOKEN
//
// Generates a client from the document, compiles conversation.ts against it, and runs that.

import { copyFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createClient } from "@hey-api/openapi-ts";
import ts from "typescript";

const [input, out] = process.argv.slice(2);
await createClient({ input, output: join(out, "clark"), logs: { level: "silent", file: false } });

const source = join(out, "conversation.ts");
copyFileSync("conversation.ts", source);
const program = ts.createProgram([source], {
  strict: true,
  skipLibCheck: true,
  types: [],
  target: ts.ScriptTarget.ES2023,
  module: ts.ModuleKind.CommonJS,
});
const faults = ts.getPreEmitDiagnostics(program);
if (faults.length > 0) throw new Error(ts.formatDiagnostics(faults, ts.createCompilerHost({})));
program.emit();

const { converse } = createRequire(import.meta.url)(join(out, "conversation.js"));
console.log(JSON.stringify(await converse(process.env.CLARK_TOKEN)));
