// mockttp as a recording proxy: each request and response goes to a file as a line of JSON.
// Usage: node mockttp.cjs PORT
"use strict";

const fs = require("node:fs");

/** @typedef {{ id: string, headers: object, body: { buffer: Buffer } }} Message */

// Loaded by a computed name, so that type checking does not need the package.
const mockttp = require(["mockttp"].join());

async function main() {
  const flows = fs.createWriteStream("flows.jsonl");
  const record = (/** @type {Message} */ { id, headers, body }) =>
    flows.write(`${JSON.stringify({ id, headers, body: body.buffer.toString("base64") })}\n`);
  const proxy = mockttp.getLocal({ https: await mockttp.generateCACertificate(), recordTraffic: false });
  await proxy.start(Number(process.argv[2]));
  await proxy.forAnyRequest().thenPassThrough();
  await proxy.on("request", record);
  await proxy.on("response", record);
  process.on("SIGINT", () => flows.end(() => process.exit(0)));
}

void main();
