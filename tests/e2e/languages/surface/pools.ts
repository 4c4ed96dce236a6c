/** The webhooks of the `pools` fixture. */

import { conversion, type Kind, kind, mutating, validating, version, type Webhook } from "tenon";

export { default as poolCrd } from "./pools.yaml";

export const Pool = kind<{ spec: { replicas: number; tier?: string } }>("test.example.com/v2", "Pool", {
  optional: true,
});
const OldPool = kind<{ spec: { size: number; tier?: string } }>("test.example.com/v1", "Pool");

export function poolWebhooks(ConfigMap: Kind): Webhook[] {
  const old = version(
    OldPool,
    ({ spec: { size, ...rest } }) => ({ spec: { ...rest, replicas: size } }),
    ({ spec: { replicas, ...rest } }) => ({ spec: { ...rest, size: replicas } }),
  );
  return [
    conversion("versions", Pool, [old]),
    mutating(
      "defaults",
      Pool,
      (_, { object }) => {
        object.spec.tier ??= "standard";
      },
      { selector: "!plain" },
    ),
    validating(
      "limits",
      Pool,
      (pass, { operation, object: { spec }, old, user, refuse, warn }) => {
        if (operation === "DELETE") {
          if (spec.tier === "gold" && user.username !== "owner")
            refuse("only its owner may delete a gold pool");
          return;
        }
        const most = pass.get(ConfigMap, "quota")?.data.replicas;
        if (most && spec.replicas > BigInt(most)) refuse(`the quota is ${most}`);
        if (old && spec.replicas < old.spec.replicas) refuse("a pool cannot shrink");
        if (spec.replicas === 1) warn("one replica has no spare");
      },
      { operations: ["CREATE", "UPDATE", "DELETE"] },
    ),
  ];
}
