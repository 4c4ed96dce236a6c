/**
 * Admission and conversion webhooks. The host turns their verdicts into the reviews that the API server wants.
 *
 * The build gives a module the `server` export if its bundle has any of this file, so the rest of the SDK takes
 * only types from here.
 */

import { conform, type Kind, type KubeObject } from "./kind.ts";
import type { Pass } from "./pass.ts";

/** What a request does to an object. */
export type Operation = "CREATE" | "UPDATE" | "DELETE" | "CONNECT";

/** Who sent a request. */
export interface User {
  readonly username: string;
  readonly groups: readonly string[];
}

/** A request that the API server is about to carry out. It goes ahead unless the handler refuses it or throws. */
export interface Admission<T = KubeObject> {
  readonly operation: Operation;
  /** The object as it is to be, or the one that is to be deleted. A mutating handler changes it in place. */
  object: T;
  /** The object before an update. */
  readonly old: T | undefined;
  readonly user: User;
  readonly dryRun: boolean;
  /** Refuses the request, and tells its sender why. Reasons add up. */
  refuse(reason: string): void;
  /** Shows the sender a warning. */
  warn(warning: string): void;
}

/** Which requests a handler is called for. */
export interface WebhookOptions {
  /** Default: `CREATE` and `UPDATE`. */
  operations?: readonly Operation[];
  /** See the requests for a subresource such as `status`, and not those for the object itself. */
  subresource?: string;
  /** See only objects whose labels match, before or after the request. */
  selector?: string;
  /** Let requests through while the handler fails or the host is down. By default they are refused. */
  ignoreFailure?: boolean;
}

/** The `request` of either kind of review. */
export interface Review {
  operation: Operation;
  namespace?: string;
  name?: string;
  object?: unknown;
  oldObject?: unknown;
  userInfo?: Partial<User>;
  dryRun?: boolean;
  desiredAPIVersion: string;
  objects: { apiVersion: string }[];
}

/** A handler and the requests that it is called for. */
export interface Webhook extends WebhookOptions {
  readonly name: string;
  readonly type: "validating" | "mutating" | "conversion";
  readonly kind: Kind<unknown>;
  readonly versions?: readonly string[];
  answer(pass: Pass, request: Review): object | Promise<object>;
}

/** One version of a kind, and the way to and from the version that all conversions go through. */
export interface Version<Hub = KubeObject> {
  readonly kind: Kind<unknown>;
  toHub(object: unknown): Hub;
  fromHub(hub: Hub): unknown;
}

type Admit<T> = (pass: Pass, request: Admission<T>) => void | Promise<void>;

/**
 * Calls `handler` before an object of `kind` is stored, once it has passed its schema.
 *
 * It may read the cache, but no Secrets. Throwing is a failure of the webhook, and not a refusal.
 */
export function validating<T>(
  name: string,
  kind: Kind<T>,
  handler: Admit<T>,
  options: WebhookOptions = {},
): Webhook {
  return {
    ...options,
    name,
    type: "validating",
    kind,
    answer: (pass, request) => admit(kind, handler, pass, request),
  };
}

/** Like {@link validating}, but earlier, and `handler` may change the object. */
export function mutating<T>(
  name: string,
  kind: Kind<T>,
  handler: Admit<T>,
  options: WebhookOptions = {},
): Webhook {
  return { ...validating(name, kind, handler, options), type: "mutating" };
}

/** Declares a version for {@link conversion}. */
export function version<T, Hub>(
  kind: Kind<T>,
  toHub: (object: T) => Hub,
  fromHub: (hub: Hub) => T,
): Version<Hub> {
  return { kind, toHub, fromHub };
}

/** Converts between the version of `hub` and each of the `others`. The policy must ship the CRD. */
export function conversion<Hub>(name: string, hub: Kind<Hub>, others: readonly Version<Hub>[]): Webhook {
  const same = (object: Hub) => object;
  const versions = [...others, version(hub, same, same)];
  const find = (apiVersion: string) => {
    const found = versions.find(({ kind }) => kind.apiVersion === apiVersion);
    if (!found) throw new Error(`${apiVersion} is unknown`);
    return found;
  };
  return {
    name,
    type: "conversion",
    kind: hub,
    versions: versions.map(({ kind }) => kind.apiVersion),
    async answer(_, { objects, desiredAPIVersion }) {
      // A promise would be written as an empty object, and so pass for a conversion that changes nothing.
      const convert = async (it: { apiVersion: string }) => {
        const old = find(it.apiVersion);
        return find(desiredAPIVersion).fromHub(await old.toHub(conform(old.kind, it)));
      };
      return { objects: await Promise.all(objects.map(convert)) };
    },
  };
}

async function admit<T>(kind: Kind<T>, handler: Admit<T>, pass: Pass, request: Review): Promise<object> {
  const refusals: string[] = [];
  const warnings: string[] = [];
  let [object, old]: (T | undefined)[] = [];
  try {
    const given = request.object ? [request.object, request.oldObject] : [request.oldObject];
    [object, old] = given.map((it) => (it ? conform(kind, it) : undefined));
  } catch (error) {
    return { refusals: [error instanceof Error ? error.message : String(error)] };
  }
  // A schema has only some of the fields, so the host carries over just what the handler changes.
  const read = kind.schema && structuredClone(object);
  const admission: Admission<T> = {
    operation: request.operation,
    object: object as T,
    old,
    user: { username: "", groups: [], ...request.userInfo },
    dryRun: request.dryRun ?? false,
    refuse: (reason) => void refusals.push(String(reason)),
    warn: (warning) => void warnings.push(String(warning)),
  };
  // Otherwise `return false` would admit everything.
  if (((await handler(pass, admission)) as unknown) === false) {
    throw new TypeError("a webhook returns nothing: call refuse");
  }
  return { refusals, warnings, read, object: admission.object };
}
