// Bundles a policy and makes a component of it: `node build.mjs ENTRY OUTPUT`, in the project's directory.

import { existsSync } from "node:fs";
import { SourceMap } from "node:module";
import { dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { makeComponent, report } from "./component.mjs";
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

/** The arguments of `serverOf`, or nothing if the policy neither exports `serve` nor has webhooks. */
async function serverArguments() {
  const { metafile } = await build({ ...options, entryPoints: [entry], metafile: true, logLevel: "error" });
  const outputs = Object.values(metafile.outputs);
  if (outputs.some(({ exports }) => exports.includes("serve"))) return "entry.default, entry.serve";
  const inputs = outputs.flatMap((output) => Object.entries(output.inputs));
  const webhooks = join(sdk, "src/webhook.ts");
  return inputs.some(([path, it]) => resolve(path) === webhooks && it.bytesInOutput > 0)
    ? "entry.default"
    : "";
}

/**
 * The policy, the SDK and the exports as one file, with the table that `src/stack.ts` reads.
 * @param {string} serving
 */
async function bundle(serving) {
  const contents = `
    import { reconcilerOf, serverOf } from ${JSON.stringify(join(sdk, "src/exports.ts"))};
    import * as entry from ${JSON.stringify(resolve(entry))};
    export const reconciler = reconcilerOf(entry.default);
    ${serving && `export const server = serverOf(${serving});`}`;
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
    if (path.startsWith(sdk) || path.endsWith("<stdin>")) return null;
    const file = relative(".", path);
    if (!files.includes(file)) files.push(file);
    return [files.indexOf(file), found.originalLine + 1];
  });
  return { files, lines };
}

try {
  if (!existsSync(join(sdk, "generated"))) await writeTypes(wit, join(sdk, "generated"));
  const serving = await serverArguments();
  await makeComponent(await bundle(serving), serving ? "serving-policy" : "policy", output);
} catch (error) {
  report(error);
}
