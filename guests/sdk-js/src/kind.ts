/** Kinds of object, their keys, and what a policy may do with them. */

import { type Crd, describeCrd, readWith, type Schema } from "./crd.ts";
import { parse } from "./json.ts";

type Verb = "read" | "apply" | "create" | "patch" | "delete" | "evict" | "adopt";

/** A verb or a subresource. `apply` includes `read`. `adopt` tells `tenon rbac` that owners change. */
export type Can = Verb | "status" | "scale" | "log";

/** Names an object. In a plan, no namespace means that of the reconciled object. */
export interface Key {
  namespace?: string | undefined;
  name: string;
}

/** An object's metadata. */
export interface Metadata extends Key {
  uid: string;
  generation?: number;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  [field: string]: unknown;
}

/** A Kubernetes object of no declared type. */
export interface KubeObject {
  metadata: Metadata;
  // biome-ignore lint/suspicious/noExplicitAny: parsed JSON; give `Kind` a type to have it checked
  [field: string]: any;
}

/** What the policy does with a kind. */
export interface KindOptions {
  /** Default: only `read`. A controller may always read its own kind. */
  can?: readonly Can[];
  /** The zod schema to read its objects with. */
  schema?: Schema;
  /** Ship its CRD, for `tenon crds` to print. */
  crd?: Crd;
  /** Tells apart two kinds of one name, or one kind watched with two selectors. */
  alias?: string;
  /** Its resource, for `tenon rbac`, where that is not the English plural and no CRD is shipped. */
  plural?: string;
  /** Watch only objects with matching labels. The rest read as absent. */
  selector?: string;
  /** Cache only these JSON pointers. Nothing else can then be read or patched. */
  fields?: readonly string[] | undefined;
  /** Run even while this kind is not installed. Reads of it are then `unavailable`. */
  optional?: boolean;
  /** Use it in the policy's member clusters too. */
  members?: boolean;
  /** Finalizers that any controller may add and remove. A final `*` matches any ending. */
  finalizers?: readonly string[];
  /** For a kind of binding: each `Role/NAME` or `ClusterRole/NAME` to bind without holding its rights. */
  bind?: readonly string[];
  /** For a kind of role: the names of those to apply or patch with rights that the policy does not hold. */
  escalate?: readonly string[];
}

/** A kind of object, read as `T`. */
export interface Kind<T = KubeObject> extends KindOptions {
  readonly apiVersion: string;
  readonly kind: string;
  readonly alias: string;
  /** Never set. It carries the type. */
  readonly readAs?: T;
}

/** Declares a kind. */
export function kind<T>(
  apiVersion: string,
  name: string,
  options: Omit<KindOptions, "schema"> & { schema: Schema<T> },
): Kind<T & { metadata: Metadata }>;
export function kind<T = KubeObject>(apiVersion: string, name: string, options?: KindOptions): Kind<T>;
export function kind(apiVersion: string, name: string, options: KindOptions = {}): Kind<unknown> {
  return { ...options, apiVersion, kind: name, alias: options.alias ?? name };
}

/** An object's text as its kind is read. */
export function decode<T>(kind: Kind<T>, object: string): T {
  return conform(kind, parse(object));
}

/** The same for parsed JSON. An object that does not fit the schema throws. */
export function conform<T>({ kind, schema }: Kind<T>, object: unknown): T {
  return (schema ? readWith(kind, schema, object as KubeObject) : object) as T;
}

/** An entry of the manifest's `kinds`. Unknown options stay in it, for the host to refuse. */
export function describeKind(
  { can = ["read"], schema, crd, ...entry }: Kind<unknown>,
  isPrimary: boolean,
): object {
  const rights = [...new Set<Can>(isPrimary ? ["read", ...can] : can)];
  const isSubresource = (right: Can) => right === "status" || right === "scale" || right === "log";
  return {
    ...entry,
    crd: crd && describeCrd(crd, schema),
    verbs: rights.filter((right) => !isSubresource(right)),
    subresources: rights.filter(isSubresource),
  };
}
