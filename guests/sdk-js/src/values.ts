/** Values on their way to and from the host. */

import { hasLoneSurrogate, stringify } from "./json.ts";

/** Checks a string here, where the stack still shows who passed it. */
export function text(value: unknown): string {
  if (typeof value !== "string") throw new TypeError(`expected a string, not ${typeof value}`);
  if (hasLoneSurrogate(value)) throw new TypeError("a string has a lone surrogate, which UTF-8 cannot hold");
  return value;
}

/** The nearest number that the host can take. */
export function unsigned(value: number): number {
  if (Number.isNaN(Number(value))) throw new TypeError(`expected a number, not ${value}`);
  return Math.min(Math.max(Math.round(value), 0), 2 ** 32 - 1);
}

/** An object as JSON. */
export function encode(value: object): string {
  if (typeof value !== "object") throw new TypeError(`expected an object, not ${typeof value}`);
  return stringify(value);
}

/** The bindings run in a realm of their own, so what they make fails `instanceof` until it is copied. */
export function own(bytes: Uint8Array): Uint8Array {
  return bytes instanceof Uint8Array ? bytes : new Uint8Array(bytes);
}

/** Refuses options that are not `known`: a misspelt one would widen a read or unorder a write. */
export function only(options: object, ...known: string[]): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new TypeError(`there is no option ${unknown}: use ${known.join(", ")}`);
}

/** Gives a handle back at once. A pass may hold only so many, and ends before any is collected. */
export function release(handle: object): void {
  const dispose = Symbol.dispose ?? Symbol.for("dispose");
  (handle as Record<symbol, () => void>)[dispose]?.();
}

/** Runs a host call, and turns the variant that it may fail with into an error. */
export function attempt<T, Tag>(call: () => T, wrap: new (reason: Tag, detail?: string) => Error): T {
  try {
    return call();
  } catch (error) {
    const payload = (error as { payload?: { tag: Tag; val?: string } } | null)?.payload;
    throw payload ? new wrap(payload.tag, payload.val) : error;
  }
}
