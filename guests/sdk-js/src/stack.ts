/** Errors, with the places in the policy's own files. */

/** Set by the build: for each line of the bundle, its file's index in `files` and its line there. */
declare const tenonLines: { files: string[]; lines: ([number, number] | null)[] };

/** Not `instanceof`, as the bindings throw errors of another realm. */
function isError(thrown: unknown): thrown is Error {
  return typeof (thrown as Error | null)?.stack === "string";
}

/** What was thrown, in one line. */
export function summary(thrown: unknown): string {
  if (isError(thrown)) return String(thrown);
  try {
    return typeof thrown === "object" ? JSON.stringify(thrown) : String(thrown);
  } catch {
    return "an object that cannot be shown was thrown";
  }
}

/** Logs what was thrown, with its stack and its first few causes. */
export function report(thrown: unknown): void {
  let error = thrown;
  for (let depth = 0; depth < 8; depth++) {
    console.error(`${depth ? "Caused by " : ""}${summary(error)}`);
    if (!isError(error)) return;
    for (const frame of frames(error.stack ?? "")) console.error(frame);
    if (error.cause === undefined) return;
    error = error.cause;
  }
}

/** The engine writes `function@file:line:column`. Frames of the SDK and its bindings are left out. */
function frames(stack: string): string[] {
  return stack.split("\n").flatMap((frame) => {
    const [, name, line] = /^(.*)@.*bundle\.js:(\d+):\d+$/.exec(frame) ?? [];
    const place = tenonLines.lines[Number(line) - 1];
    return place ? [`    at ${name || "<anonymous>"} (${tenonLines.files[place[0]]}:${place[1]})`] : [];
  });
}
