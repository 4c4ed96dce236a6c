/**
 * Write a Tenon policy in JavaScript or TypeScript.
 *
 * The entry file's default export is a {@link Policy}. It may also export `serve`, a {@link Handler}.
 */

export type { Crd, Schema } from "./crd.ts";
export type { Check, Condition, JobRun, Progress, Strategy } from "./helpers.ts";
export { type Incoming, Reply, type RequestOptions, SendError } from "./http.ts";
export type { Can, Key, Kind, KindOptions, KubeObject, Metadata } from "./kind.ts";
export { kind } from "./kind.ts";
export { Counter, Gauge, type Labels } from "./metrics.ts";
export type { Failure, Pass } from "./pass.ts";
export type { EventOptions, Step, StepOptions, Target } from "./plan.ts";
export { type Controller, type ControllerOptions, controller, type Handler, type Policy } from "./policy.ts";
export { type Query, ReadError } from "./reads.ts";
export { type Fields, log, span } from "./telemetry.ts";
export type { Admission, Operation, User, Version, Webhook, WebhookOptions } from "./webhook.ts";
export { conversion, mutating, validating, version } from "./webhook.ts";
