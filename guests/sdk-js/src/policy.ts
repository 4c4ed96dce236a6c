/** Declaring a policy: its controllers, the kinds that it uses, its settings and its CRDs. */

import type { Incoming, Reply } from "./http.ts";
import { stringify } from "./json.ts";
import { describeKind, type Kind } from "./kind.ts";
import type { Pass } from "./pass.ts";
import type { Webhook } from "./webhook.ts";

/** Answers from the cache. It cannot plan writes, call out or read Secrets. */
export type Handler = (pass: Pass, request: Incoming) => Reply | Promise<Reply>;

type Done = void | Promise<void>;

/** Which objects a controller is called for. */
export interface ControllerOptions {
  /** Reconcile only objects with matching labels, and those that still have one of `finalizers`. */
  selector?: string;
  /** The only JSON pointers that it is given. Its own writes then bring a pass only if they change what it read. */
  fields?: readonly string[];
  /** Finalizers, as `domain/name`, that it may add to and remove from objects of its kind. */
  finalizers?: readonly string[];
  /** Runs once an object is gone, if the host was running then. Cleanup that must happen needs a finalizer. */
  onDeleted?: (pass: Pass) => Done;
}

/** One reconcile function and the objects that it is called for. */
export interface Controller extends ControllerOptions {
  readonly name: string;
  readonly kind: Kind<unknown>;
  reconcile(pass: Pass, object: unknown): Done;
}

/** A whole module. This becomes its manifest, and the host refuses whatever that leaves out. */
export interface Policy {
  name: string;
  version: string;
  controllers: readonly Controller[];
  /** A webhook needs no right to its kind. */
  webhooks?: readonly Webhook[];
  /** Every kind that it uses. Those of its controllers are added, with the right to read them. */
  kinds?: readonly Kind<unknown>[];
  /** A JSON Schema. Without one the policy takes no settings. */
  settings?: object;
  /** YAML or JSON texts, for `tenon crds` to print. Importing a `.yaml` file gives its text. */
  crds?: readonly string[];
  /** Run one pass at a time across all controllers, each seeing the writes of the one before. */
  oneAtATime?: boolean;
}

/**
 * Calls `reconcile` for each object of `kind`, whenever it or anything that its last pass read changes.
 *
 * Throwing discards the plan and retries with backoff.
 */
export function controller<T>(
  name: string,
  kind: Kind<T>,
  reconcile: (pass: Pass, object: T) => Done,
  options: ControllerOptions = {},
): Controller {
  return { ...options, name, kind, reconcile };
}

/** The manifest. Unknown keys stay in it, for the host to refuse. */
export function describe({ controllers, kinds = [], webhooks = [], ...rest }: Policy): string {
  const primary = new Set(controllers.map(({ kind }) => kind));
  const used = [...new Set([...primary, ...kinds])];
  for (const { kind } of webhooks) {
    if (used.every(({ alias }) => alias !== kind.alias))
      used.push({ ...kind, can: [], selector: "", fields: undefined, members: false, finalizers: [] });
  }
  return stringify({
    manifestVersion: 1,
    ...rest,
    controllers: controllers.map(({ reconcile, onDeleted, ...entry }) => ({
      ...entry,
      kind: entry.kind.alias,
    })),
    kinds: used.map((kind) => describeKind(kind, primary.has(kind))),
    ...(webhooks.length > 0 && {
      webhooks: webhooks.map(({ answer, ...entry }) => ({ ...entry, kind: entry.kind.alias })),
    }),
  });
}
