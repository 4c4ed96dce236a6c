/** The module's exports. The build runs the policy's top level and keeps the memory, and each pass starts there. */

import * as context from "tenon:policy/context@0.1.0";
import { Incoming, Reply } from "./http.ts";
import { parse } from "./json.ts";
import { decode, type Key } from "./kind.ts";
import { Pass } from "./pass.ts";
import { describe, type Handler, type Policy } from "./policy.ts";
import { ReadError } from "./reads.ts";
import { report, summary } from "./stack.ts";
import type { Review } from "./webhook.ts";

// The engine's own would trap, as the host links no `wasi:http`.
globalThis.fetch = () => Promise.reject(new TypeError("a policy has no fetch: use pass.http"));

/** `tenon:policy/reconciler`. */
export function reconcilerOf(policy: Policy) {
  if (!Array.isArray(policy?.controllers)) {
    throw new TypeError("the default export must be a policy, with name, version and controllers");
  }
  const manifest = describe(policy);
  return {
    describe: (): string => manifest,
    async reconcile(name: string, key: Key): Promise<void> {
      try {
        const controller = policy.controllers.find((known) => known.name === name);
        if (!controller) throw new Error(`there is no controller ${name}`);
        const [pass, object] = [new Pass(key), context.object()];
        await (object === undefined
          ? controller.onDeleted?.(pass)
          : controller.reconcile(pass, decode(controller.kind, object)));
      } catch (error) {
        report(error);
        // The bindings return a thrown string as the error, and trap on an `Error`.
        throw summary(error);
      }
    },
  };
}

/** `tenon:policy/server`. */
export function serverOf({ webhooks = [] }: Policy, serve: Handler = () => Reply.text("not found\n", 404)) {
  async function route(incoming: Incoming): Promise<Reply> {
    const webhook = webhooks.find(({ name }) => incoming.path === `/${name}`);
    if (!webhook) return serve(new Pass({ name: "" }), incoming);
    const { request } = parse<{ request: Review }>(incoming.text());
    const pass = new Pass({ namespace: request.namespace ?? undefined, name: request.name ?? "" });
    return Reply.json(await webhook.answer(pass, request));
  }
  return {
    async handle(...request: ConstructorParameters<typeof Incoming>): Promise<Reply> {
      try {
        const reply = await route(new Incoming(...request));
        if (!(reply instanceof Reply)) throw new TypeError("serve must return a Reply");
        return reply;
      } catch (error) {
        report(error);
        return error instanceof ReadError && error.reason === "unavailable"
          ? Reply.text("not in sync yet\n", 503)
          : Reply.text("the policy failed; its log says why\n", 500);
      }
    },
  };
}
