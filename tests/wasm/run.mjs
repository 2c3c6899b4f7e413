// @ts-check
// Runs a wasm module under node: a program for WASI, or else the one in `products.rs`.

import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

const args = process.argv.slice(2);
const wasi = new WASI({ version: "preview1", args, returnOnExit: true });
// Debian's libc for WASI lacks some functions of threads, which no test calls.
const env = new Proxy({}, {
  get: (_, name) => () => {
    throw new Error(`libc lacks ${String(name)}`);
  },
});
const imports = { wasi_snapshot_preview1: wasi.wasiImport, env };
const { instance } = await WebAssembly.instantiate(readFileSync(args[0]), imports);
const rightProducts = instance.exports.right_products;
if (typeof rightProducts === "function") {
  /** @type {number} */
  const right = rightProducts();
  console.log(`${right} of 24 products are right`);
  process.exitCode = right === 24 ? 0 : 1;
} else {
  process.exitCode = wasi.start(instance);
}
