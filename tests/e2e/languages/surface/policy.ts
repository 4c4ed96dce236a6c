// Uses every part of the JavaScript SDK. A Widget's name chooses the act, and policy.py does the same.

import type { Handler, KubeObject, Pass, Policy } from "tenon";
import { Counter, controller, Gauge, kind, log, ReadError, Reply, SendError, span } from "tenon";
import { Pool, poolCrd, poolWebhooks } from "./pools.ts";
import { double, Sample } from "./sample.ts";
// @ts-expect-error: the test moves the template's policy here.
import template from "./template.js";

const Widget = kind("bench.example.com/v1", "Widget", { can: ["status"] });
const ConfigMap = kind("v1", "ConfigMap", {
  can: ["apply", "create", "patch", "delete"],
  finalizers: ["example.com/*"],
});
const Some = kind<{ data: object }>("v1", "ConfigMap", { alias: "Some", selector: "tier=web" });
const Kept = kind<{ data: object }>("v1", "ConfigMap", {
  alias: "Kept",
  selector: "tier=web",
  fields: ["/data/x"],
});
const Pod = kind("v1", "Pod", { can: ["read", "create", "evict", "log"] });
const Deployment = kind("apps/v1", "Deployment", { can: ["read", "scale"] });
const Gadget = kind("absent.example.com/v1", "Gadget", { plural: "gadgetry", optional: true });
const Secret = kind("v1", "Secret");
const Vault = kind("v1", "Secret", { alias: "Vault", can: ["read", "create"] });
const Job = kind("batch/v1", "Job", { can: ["read", "create", "delete"] });
const Role = kind("rbac.authorization.k8s.io/v1", "Role", { can: ["patch", "adopt"], escalate: ["reader"] });
const Binding = kind("rbac.authorization.k8s.io/v1", "RoleBinding", {
  can: ["create"],
  bind: ["Role/reader"],
});

const names = (objects: KubeObject[]) => objects.map(({ metadata }) => metadata.name).join(" ");

function outcome(call: () => unknown): string {
  try {
    call();
    return "answered";
  } catch (error) {
    if (error instanceof ReadError || error instanceof SendError) return error.reason;
    throw error;
  }
}

function draw(): number | string {
  try {
    return crypto.getRandomValues(new Uint8Array(8)).length;
  } catch {
    return "refused";
  }
}

const drawnEarly = draw();

const acts: Record<string, (pass: Pass, widget: KubeObject) => void | Promise<void>> = {
  greeting(pass) {
    const [{ kind, reconcile }] = template.controllers;
    reconcile(pass, pass.get(kind, pass.name));
  },

  reads(pass) {
    pass.setStatus({
      here: names(pass.list(ConfigMap)),
      there: names(pass.list(ConfigMap, { namespace: "other" })),
      everywhere: names(pass.list(ConfigMap, { allNamespaces: true })),
      labelled: names(pass.list(ConfigMap, { selector: "tier=web" })),
      children: names(pass.list(ConfigMap, { controlledBy: "parent-uid" })),
      where: names(pass.list(ConfigMap, { where: { "/data/x": "2" } })),
      narrow: pass.list(Some, { fields: ["/data/x"] }).map(({ data }) => data),
      kept: pass.list(Kept).map(({ data }) => data),
      absent: pass.get(ConfigMap, "absent") === undefined,
      applied: pass.isApplied(ConfigMap, { metadata: { name: "absent" } }),
      undeclared: outcome(() => pass.get(Secret, "key")),
      member: outcome(() => pass.list(ConfigMap, { cluster: "east" })),
      greeting: pass.settings<{ greeting: string }>().greeting,
      now: [pass.now.getTime() / 1000, Date.now() / 1000],
      parsed: new Date("2030-06-01").getUTCFullYear(),
      inputs: [pass.selected, pass.clusters.length, pass.lastFailures.length, pass.random(5).length],
    });
  },

  writes(pass, widget) {
    const finalizer = pass.addFinalizer(Widget, widget, "example.com/hold");
    const adopted = pass.apply(ConfigMap, { metadata: { name: "a" }, data: { x: "9" } }, { adopt: true });
    const made = pass.create(
      ConfigMap,
      { metadata: { name: "new" } },
      { owned: false, after: [finalizer, adopted] },
    );
    pass.patch(ConfigMap, { namespace: "other", name: "c" }, { data: { x: "8" } }, { guarded: false });
    pass.patch(Deployment, "web", { spec: { replicas: 3 } }, { subresource: "scale", guarded: false });
    pass.delete(ConfigMap, "b", { gracePeriodSeconds: 5, propagation: "orphan", guarded: false });
    pass.evict(Pod, "pod", { guarded: false });
    const held = pass.get(ConfigMap, "held");
    if (held) pass.removeFinalizer(ConfigMap, held, "example.com/old");
    pass.emit("Made", "made it", {
      warning: true,
      annotations: { a: "b" },
      component: "surface",
      ifChanged: made,
    });
    pass.emit("Lost", "never sent", { ifFailed: made });
    pass.wakeAt(new Date(pass.now.getTime() + 3_600_000));
    pass.wakeAfter(90_000);
  },

  async calls(pass) {
    const url = "https://api.example.com/items";
    const got = pass.http("GET", url, {
      headers: { accept: "*/*" },
      timeoutMilliseconds: 1000,
      bearerToken: "token",
    });
    await Promise.resolve();
    const put = pass.http("PUT", url, { json: got.json(), basicAuth: "user", clientCertificate: "tls" });
    pass.http("POST", url, {
      body: "héllo",
      formLogin: { secret: "user", url: "https://api.example.com/login" },
    });
    const slow = outcome(() =>
      pass.http("GET", "https://slow.example.com/", {
        basicAuthKeys: { secret: "user", usernameKey: "who", passwordKey: "word" },
        clientCertificateKeys: { secret: "tls", certificateKey: "cert", privateKey: "key" },
        trust: { configMap: "keys/ca", key: "bundle" },
      }),
    );
    pass.setStatus({ put: [put.status, put.header("Retry-After"), put.text()], slow });
  },

  many(pass, widget) {
    let last = pass.setStatus({ planned: true });
    for (let number = 0; number < (widget.status ? 0 : 1100); number++) {
      last = pass.create(ConfigMap, { metadata: { name: `c${number}` } }, { after: last });
    }
  },

  helps(pass, { spec }) {
    const job = { spec: { template: { spec: { containers: [{ name: "main", image: "none" }] } } } };
    const last = pass.runJobBeforeDeletion(Job, { ...job, metadata: { name: "last" } }, "example.com/hold");
    if (last.state === "done") return;
    const after = pass.generateSecret(Vault, { metadata: { name: "key" } }, ["password"], { owned: false });
    const first = pass.runJob(Job, { ...job, metadata: { name: "first" } }, spec.value, { after });
    for (const name of spec.names) pass.create(ConfigMap, { metadata: { name } });
    pass.keep(ConfigMap, "spared");
    const pruned = pass.prune(ConfigMap, { after });
    pass.setCondition("Known", null, "Silent");
    const conditions = pass.setCondition("Ready", first.state === "done", "Job", first.message);
    const status = { jobs: [first.state, last.state], conditions };
    pass.setStatus(status, { after: [...first.steps, ...last.steps, ...pruned] });
  },

  rolls(pass, { spec }) {
    const child = (name: string) => ({ metadata: { name }, data: { x: spec.value } });
    const after = pass.update(ConfigMap, child("left"), "on-delete") ?? [];
    pass.update(ConfigMap, child("anew"), "recreate");
    const children = [child("r1"), child("r2")];
    const { steps, waiting } = pass.roll(ConfigMap, children, "in-place", [{ condition: "Up" }], { after });
    pass.prune(ConfigMap);
    const obstacle = pass.obstacle(ConfigMap, child("r1"), [
      { condition: "Up", status: null, reason: "Fine" },
    ]);
    pass.setStatus({ waiting, obstacle }, { after: steps });
  },

  typed(pass) {
    const { disk, mode, replicas } = pass.list(Sample)[0].spec;
    pass.setStatus({ disk, mode, replicas });
  },

  retries(pass) {
    pass.setStatus({ written: true });
    pass.retry("not ready yet");
  },

  refused(pass) {
    const after = pass.apply(ConfigMap, { metadata: { name: "a" } });
    pass.setStatus({ done: true }, { after, otherwise: { done: false }, errorAt: ["/error", "/last/why"] });
  },

  copies(pass, { spec }) {
    const authorization = { scheme: "Token", secret: "keys/a", key: "b" };
    const reply = pass.http("GET", "https://api.example.com/id", { authorization }).json();
    pass.setStatus({ ...spec, reply, own: JSON.stringify(spec.least) });
  },

  unwritable(pass) {
    const attempt = (data: unknown) => {
      try {
        pass.isApplied(ConfigMap, { metadata: { name: "a" }, data });
        return "written";
      } catch (error) {
        return String(error).endsWith("cannot be written as JSON") ? "raised" : String(error);
      }
    };
    const values = [[Number.NaN], { x: 1 / 0 }, -1 / 0, "🦀".slice(0, 1), { ["🦀".slice(1)]: "" }];
    pass.setStatus({ outcomes: values.map(attempt) });
  },

  draws(pass) {
    pass.setStatus({ early: drawnEarly, late: draw() });
  },

  mistyped(pass, widget) {
    pass.setStatus({ written: true });
    pass.get(ConfigMap, widget.absent);
  },
};

function live(pass: Pass, widget: KubeObject): void {
  const greet = () => {
    console.log("printed by", pass.name);
    log.warn(`logged by ${pass.name}`, { answer: 42 });
  };
  span("greeting", greet, { size: 1 });
  const made = pass.create(Pod, {
    metadata: { name: pass.name, annotations: { "dev.tenon.dev/log": "from the pod" } },
    spec: { containers: [{ name: "main", image: "none" }] },
  });
  new Counter("pods", "Pods made.").add(1, { size: 1 }, { ifChanged: made });
  new Gauge("widgets", "Widgets seen.").set(1.5, { state: "live" });
  if (pass.get(Pod, pass.name)?.status?.phase === "Running" && !widget.status) {
    const seen = [
      new TextDecoder().decode(pass.podLog(Pod, pass.name, "main", 8)),
      outcome(() => pass.list(Gadget)),
    ];
    pass.setStatus({ observed: `${seen.join(" ")}: ${Math.random()}` });
  }
}

export default {
  name: "surface",
  version: "1.2.3",
  controllers: [
    controller("act", Widget, (pass, widget) => (acts[pass.name] ?? live)(pass, widget), {
      selector: "!ignored",
      finalizers: ["example.com/hold"],
      onDeleted(pass) {
        pass.create(ConfigMap, { metadata: { name: `${pass.name}-was-here` } }, { owned: false });
      },
    }),
    controller("narrow", Widget, (pass, { spec }) => void pass.setStatus({ given: spec }), {
      selector: "narrow",
      fields: ["/spec/value"],
    }),
  ],
  kinds: [
    ConfigMap,
    Some,
    Kept,
    Pod,
    Deployment,
    Gadget,
    Role,
    Binding,
    Pool,
    Vault,
    Job,
    Sample,
    double.kind,
  ],
  webhooks: [...poolWebhooks(ConfigMap), double],
  crds: [poolCrd],
  settings: { type: "object", properties: { greeting: { type: "string" } } },
  oneAtATime: true,
} satisfies Policy;

export const serve: Handler = (pass, request) => {
  if (request.path === "/broken") throw new Error("the handler broke");
  const { method, path, query, peer } = request;
  const seen = [method, path, query, request.header("X-Note"), request.text(), peer];
  return Reply.json({ seen, widgets: names(pass.list(Widget)) }, 201);
};
