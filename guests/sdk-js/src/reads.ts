/** Reads from the host's cache, and Pod logs. */

import * as cache from "tenon:policy/cache@0.1.0";
import * as logs from "tenon:policy/logs@0.1.0";
import { decode, type Kind } from "./kind.ts";
import { attempt, encode, only, own, release, text, unsigned } from "./values.ts";

/** A read has no answer. `unavailable` means not installed or not in sync, and never "empty". */
export class ReadError extends Error {
  override name = "ReadError";
  readonly reason: "denied" | "unavailable" | "invalid" | "other";

  constructor(reason: ReadError["reason"], detail = "") {
    super(`${reason}: ${detail}`);
    this.reason = reason;
  }
}

/** Narrows a read. */
export interface Query {
  /** Default: the reconciled object's. */
  namespace?: string;
  allNamespaces?: boolean;
  /** A label selector, in its usual text form. */
  selector?: string;
  /** Only objects whose controller owner has this UID. */
  controlledBy?: string;
  /** Only objects with these strings at these JSON pointers. */
  where?: Record<string, string>;
  /** Return only these JSON pointers and the object's identity, and wake only when they change. */
  fields?: readonly string[];
  /** Read from this member cluster. */
  cluster?: string;
}

/** Every cache read subscribes the reconciled object to changes in its answer. */
export class Reads {
  /** One object, unless it is absent. */
  get<T>(kind: Kind<T>, name: string, query: Query = {}): T | undefined {
    const found = read(kind, query, (handle) => handle.get(text(name)));
    return found === undefined ? undefined : decode(kind, found);
  }

  /** Matching objects, sorted by namespace and then name. */
  list<T>(kind: Kind<T>, query: Query = {}): T[] {
    const found = read(kind, query, (handle) => handle.list());
    return Array.from(found, (object) => decode(kind, object));
  }

  /** Whether applying `desired` would change nothing. */
  isApplied(kind: Kind<unknown>, desired: object): boolean {
    return attempt(() => cache.isApplied(text(kind.alias), encode(desired)), ReadError);
  }

  /** The first `limit` bytes (at most 1 MiB) logged in a Pod that the reconciled object controls. */
  podLog(kind: Kind<unknown>, pod: string, container: string, limit = 1 << 20): Uint8Array {
    const call = () => logs.read(text(kind.alias), text(pod), text(container), unsigned(limit));
    return own(attempt(call, ReadError));
  }
}

function read<R>(kind: Kind<unknown>, query: Query, finish: (handle: cache.Query) => R): R {
  only(query, "namespace", "allNamespaces", "selector", "controlledBy", "where", "fields", "cluster");
  const handle = new cache.Query(text(kind.alias));
  try {
    // An option that is there but undefined is a mistake, and passing over it would widen the read.
    if ("namespace" in query) handle.inNamespace(text(query.namespace));
    if (query.allNamespaces) handle.allNamespaces();
    if ("selector" in query) handle.labels(text(query.selector));
    if ("controlledBy" in query) handle.controlledBy(text(query.controlledBy));
    for (const [pointer, value] of Object.entries(query.where ?? {}))
      handle.whereEquals(pointer, text(value));
    if (query.fields) handle.fields(query.fields.map(text));
    if (query.cluster !== undefined) handle.cluster(text(query.cluster));
    return attempt(() => finish(handle), ReadError);
  } finally {
    release(handle);
  }
}
