// Makes a component of the hooks in `built.json`: `node companion.mjs OUTPUT`, in the project's directory.
// A hook is an async function from `{request: {body}}` to `{status, body}`, at the path that is its file's name.

import { readFile } from "node:fs/promises";
import { parse } from "node:path";
import { build } from "esbuild";
import { makeComponent, report } from "./component.mjs";

/**
 * The module's whole behaviour. It runs in the sandbox, so it uses nothing else from this file.
 * @param {string} built
 * @param {[string, string][]} sources
 */
function companionOf(built, sources) {
  const hooks = new Map(
    sources.map(([name, source]) => {
      /** @type {{exports: *}} */
      const module = { exports: {} };
      // Unlike the rest of a module, this is not strict code unless the hook says so.
      new Function("module", "exports", "process", source)(module, module.exports, { env: {} });
      const hook = module.exports.default ?? module.exports;
      if (typeof hook !== "function") throw new TypeError(`the hook ${name} must export a function`);
      return [name, hook];
    }),
  );
  return {
    describe: () => built,
    /** @type {(path: string, text: string) => Promise<[number, string]>} */
    async post(path, text) {
      const hook = hooks.get(path.split(/[/?]/)[1] ?? "");
      if (!hook) return [404, `the module holds no hook for ${path}`];
      try {
        const { status, body } = await hook({ request: { body: JSON.parse(text) } });
        if (!Number.isInteger(status)) return [500, "the hook returned no status"];
        return [status, typeof body === "string" ? body : (JSON.stringify(body) ?? "")];
      } catch (error) {
        return [500, String(error)];
      }
    },
  };
}

/** @param {string} file */
async function bundle(file) {
  const { outputFiles } = await build({
    entryPoints: [`./${file}`],
    bundle: true,
    write: false,
    format: "cjs",
    target: "es2022",
  });
  return [parse(file).name, outputFiles[0]?.text];
}

try {
  const built = await readFile(new URL("built.json", import.meta.url), "utf8");
  const sources = await Promise.all(JSON.parse(built).code.map(bundle));
  const code = `export const companion = (${companionOf})(${JSON.stringify(built)}, ${JSON.stringify(sources)});`;
  await makeComponent(code, "companion-code", process.argv[2] ?? "");
} catch (error) {
  report(error);
}
