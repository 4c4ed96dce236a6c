// From bundled code to a component.

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { componentize, version } from "@bytecodealliance/componentize-js";
import { _setPreopens } from "@bytecodealliance/preview2-shim/filesystem";

const sdk = dirname(fileURLToPath(import.meta.url));

/** Refuses secure random values until the function that it returns is called. It runs in the sandbox. */
function noSecrets() {
  /** @type {*} */
  const source = crypto;
  let isBuilding = true;
  for (const name of ["getRandomValues", "randomUUID"]) {
    const draw = source[name].bind(source);
    source[name] = (/** @type {unknown[]} */ ...given) => {
      if (!isBuilding) return draw(...given);
      throw new Error("a secret that the top level draws would be part of the module; draw it in a function");
    };
  }
  return () => {
    isBuilding = false;
  };
}

/**
 * No two builds are alike, and the host takes long over a module that is new to it, so the last one is kept.
 * @param {string} code
 * @param {string} worldName
 * @param {string} output
 */
export async function makeComponent(code, worldName, output) {
  const kept = join(sdk, "built", `${createHash("sha256").update(version).update(code).digest("hex")}.wasm`);
  if (!existsSync(kept)) {
    const sourcePath = resolve(dirname(output), "bundle.js");
    // The code keeps its line numbers, and the declaration is hoisted.
    const guarded = `const tenonBuilt = tenonGuard(); ${code}\ntenonBuilt();`;
    await writeFile(sourcePath, `${guarded} function tenonGuard() { return (${noSecrets})(); }`);
    // ComponentizeJS reads the WIT from inside a component of its own, which starts with no files.
    // @ts-expect-error: the package declares only its browser version, which takes file contents.
    _setPreopens({ "/": sdk });
    const { component } = await componentize({
      sourcePath,
      witPath: "/wit",
      worldName,
      disableFeatures: ["http", "fetch-event"],
    });
    await writeFile(output, component);
    await rm(dirname(kept), { recursive: true, force: true });
    await mkdir(dirname(kept));
    await rename(output, kept);
  }
  await copyFile(kept, output);
}

/**
 * Ends a build that has failed.
 * @param {unknown} error
 */
export function report(error) {
  // esbuild has printed its own.
  if (!(error instanceof Error && "errors" in error))
    console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
