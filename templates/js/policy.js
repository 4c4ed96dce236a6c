// Each Widget gets a ConfigMap holding its value.

import { controller, kind } from "tenon";
import crds from "./crds.yaml";

/** @type {import("tenon").Kind<{ spec: { value: string } }>} */
const Widget = kind("my-policy.example.com/v1", "Widget", { can: ["status"] });
const ConfigMap = kind("v1", "ConfigMap", { can: ["apply"] });

const widgets = controller("widget", Widget, (pass, { spec }) => {
  if (typeof spec.value !== "string") throw new Error("spec.value must be a string");
  const applied = pass.apply(ConfigMap, { metadata: { name: pass.name }, data: { value: spec.value } });
  pass.setStatus({ observed: spec.value }, { after: applied, errorAt: "/error" });
});

/** @type {import("tenon").Policy} */
export default {
  name: "my-policy",
  version: "0.1.0",
  controllers: [widgets],
  kinds: [ConfigMap],
  crds: [crds],
};
