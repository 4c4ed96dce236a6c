/** The host's log, and spans. */

import * as telemetry from "tenon:policy/telemetry@0.1.0";
import { release } from "./values.ts";

/** Values other than strings are written as JSON. */
export type Fields = Record<string, unknown>;

function at(level: telemetry.Level): (message: string, fields?: Fields) => void {
  return (message, fields = {}) => telemetry.log(level, String(message), pairs(fields));
}

/** Logs with a level and fields. `console` reaches the log too, as plain lines. */
export const log = {
  trace: at("trace"),
  debug: at("debug"),
  info: at("info"),
  warn: at("warn"),
  error: at("error"),
};

/** Times `work` in the pass's trace, until its promise settles if it returns one. */
export function span<T>(name: string, work: () => T, fields: Fields = {}): T {
  const handle = new telemetry.Span(String(name), pairs(fields));
  let result: T | undefined;
  try {
    result = work();
    return result instanceof Promise ? (result.finally(() => release(handle)) as T) : result;
  } finally {
    if (!(result instanceof Promise)) release(handle);
  }
}

function pairs(fields: Fields): [string, string][] {
  const show = (value: unknown) =>
    typeof value === "object" && !(value instanceof Error) ? JSON.stringify(value) : String(value);
  return Object.entries(fields).map(([name, value]) => [name, show(value)]);
}
