// Each Widget gets a ConfigMap holding its value.

import { controller, kind } from "tenon";
import * as z from "zod";

const Spec = z.object({ value: z.string().describe("What the Widget's ConfigMap should hold.") });
const Status = z.object({
  observed: z.string().optional().describe("What the ConfigMap holds."),
  error: z.string().optional().describe("Why the ConfigMap cannot be written. Absent if all is well."),
});

const Widget = kind("my-policy.example.com/v1", "Widget", {
  schema: z.object({ spec: Spec, status: Status.optional() }),
  crd: { columns: { Observed: ".status.observed", Error: ".status.error" } },
  can: ["status"],
});
const ConfigMap = kind("v1", "ConfigMap", { can: ["apply"] });

const widgets = controller("widget", Widget, (pass, { spec }) => {
  const applied = pass.apply(ConfigMap, { metadata: { name: pass.name }, data: { value: spec.value } });
  pass.setStatus({ observed: spec.value }, { after: applied, errorAt: "/error" });
});

/** @type {import("tenon").Policy} */
export default { name: "my-policy", version: "0.1.0", controllers: [widgets], kinds: [ConfigMap] };
