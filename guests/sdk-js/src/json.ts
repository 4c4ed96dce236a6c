/** JSON that loses nothing. `JSON` alone rounds integers beyond 2^53, and writes NaN as null. */

/** The engine has these, and TypeScript's library does not. */
const exact = JSON as unknown as {
  rawJSON(text: string): unknown;
  parse<T>(text: string, revive: (key: string, value: unknown, context: { source?: string }) => unknown): T;
};

// The policy's own `JSON.stringify` would otherwise throw on an object that it has read.
Object.defineProperty(BigInt.prototype, "toJSON", {
  configurable: true,
  writable: true,
  value(this: bigint) {
    return exact.rawJSON(String(this));
  },
});

/** An integer that a `number` cannot hold exactly becomes a `bigint`. */
export function parse<T>(text: string): T {
  // Reviving is slow, and such an integer has at least 16 digits.
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return exact.parse(text, (_, value, { source = "" }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)
      ? BigInt(source)
      : value,
  );
}

/** Writes a `bigint` as a number, and throws on a value that would arrive as another. */
export function stringify(value: unknown): string {
  return JSON.stringify(value, replace);
}

/** Whether it has half of a character, as cutting a string can leave. */
export function hasLoneSurrogate(text: string): boolean {
  return !(text as string & { isWellFormed(): boolean }).isWellFormed();
}

/** `value` has been through its `toJSON`, and `this[key]` has not. */
function replace(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  if (typeof original === "bigint") return exact.rawJSON(String(original));
  if (typeof value === "number" && !Number.isFinite(value)) refuse(key, String(value));
  if (value === null && original instanceof Date) refuse(key, "an invalid Date");
  if (hasLoneSurrogate(key) || (typeof value === "string" && hasLoneSurrogate(value))) {
    refuse(key, "a lone surrogate");
  }
  return value;
}

function refuse(key: string, what: string): never {
  throw new TypeError(`${JSON.stringify(key)}: ${what} cannot be written as JSON`);
}
