// Bundles a policy and makes a component of it: `node build.mjs ENTRY OUTPUT`, in the project's directory.

import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { SourceMap } from "node:module";
import { dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { componentize } from "@bytecodealliance/componentize-js";
import { _setPreopens } from "@bytecodealliance/preview2-shim/filesystem";
import { build } from "esbuild";
import { writeTypes } from "./types.mjs";

const sdk = dirname(fileURLToPath(import.meta.url));
const wit = join(sdk, "wit");
const [entry = "", output = ""] = process.argv.slice(2);
const bundlePath = resolve(dirname(output), "bundle.js");

/** @satisfies {import("esbuild").BuildOptions} */
const options = {
  bundle: true,
  write: false,
  format: "esm",
  target: "es2022",
  outfile: bundlePath,
  alias: { tenon: join(sdk, "src/index.ts") },
  external: ["tenon:*"],
  loader: { ".yaml": "text", ".yml": "text" },
};

/** Whether the policy exports `serve`. */
async function serves() {
  const { metafile } = await build({ ...options, entryPoints: [entry], metafile: true, logLevel: "error" });
  return Object.values(metafile.outputs).some(({ exports }) => exports.includes("serve"));
}

/**
 * The policy, the SDK and the exports as one file, with the table that `src/stack.ts` reads.
 * @param {boolean} isServing
 */
async function bundle(isServing) {
  const contents = `
    import { reconcilerOf, serverOf } from ${JSON.stringify(join(sdk, "src/exports.ts"))};
    import policy${isServing ? ", { serve }" : ""} from ${JSON.stringify(resolve(entry))};
    export const reconciler = reconcilerOf(policy);
    ${isServing ? "export const server = serverOf(serve);" : ""}`;
  const { outputFiles } = await build({
    ...options,
    stdin: { contents, resolveDir: sdk },
    sourcemap: "external",
  });
  const [map = "", code = ""] = [".map", ".js"].map(
    (end) => outputFiles.find(({ path }) => path.endsWith(end))?.text,
  );
  return `${code}globalThis.tenonLines = ${JSON.stringify(lineTable(code, map))};\n`;
}

/**
 * @param {string} code
 * @param {string} mapText
 */
function lineTable(code, mapText) {
  const map = new SourceMap(JSON.parse(mapText));
  /** @type {string[]} */
  const files = [];
  const lines = code.split("\n").map((line, index) => {
    const found = map.findEntry(index, line.search(/\S|$/));
    if (!("originalSource" in found)) return null;
    const path = resolve(dirname(bundlePath), found.originalSource);
    if (path.startsWith(sdk)) return null;
    const file = relative(".", path);
    if (!files.includes(file)) files.push(file);
    return [files.indexOf(file), found.originalLine + 1];
  });
  return { files, lines };
}

try {
  const isServing = await serves();
  await writeFile(bundlePath, await bundle(isServing));
  if (!existsSync(join(sdk, "generated"))) await writeTypes(wit, join(sdk, "generated"));
  // ComponentizeJS reads the WIT from inside a component of its own, which starts with no files.
  _setPreopens({ "/": sdk });
  const { component } = await componentize({
    sourcePath: bundlePath,
    witPath: "/wit",
    worldName: isServing ? "serving-policy" : "policy",
    disableFeatures: ["http", "fetch-event"],
  });
  await writeFile(output, component);
} catch (error) {
  // esbuild has printed its own.
  if (!(error instanceof Error && "errors" in error))
    console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
