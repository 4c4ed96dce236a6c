// Declarations of the host's interfaces, for editors and `tsc`.

import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { types } from "@bytecodealliance/jco";

/**
 * @param {string} wit
 * @param {string} output
 */
export async function writeTypes(wit, output) {
  const files = await types(wit, { worldName: "policy", guest: true });
  for (const [name, bytes] of Object.entries(files)) {
    await mkdir(dirname(join(output, name)), { recursive: true });
    await writeFile(join(output, name), bytes);
  }
}
