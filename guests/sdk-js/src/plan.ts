/** The plan: writes, Events and when to run again. */

import * as context from "tenon:policy/context@0.1.0";
import * as plan from "tenon:policy/plan@0.1.0";
import type { Key, Kind } from "./kind.ts";
import { Reads } from "./reads.ts";
import { borrow, type Step, type Steps, toStep } from "./steps.ts";
import { encode, only, release, text, unsigned } from "./values.ts";

export type { Step };

/** A name in the reconciled object's namespace, a key, or an object that was read. */
export type Target = string | Key | { metadata: Key };

/** Each method takes those that apply to it. */
export interface StepOptions {
  /** Skip this step unless these succeed. */
  after?: Steps;
  /** Write to this member cluster. */
  cluster?: string;
  /** False adds no owner reference to the reconciled object. */
  owned?: boolean;
  /** Take an existing object that has no controller and that this policy never wrote. */
  adopt?: boolean;
  /** False allows a write to an object that this pass did not read. */
  guarded?: boolean;
  /** `status` or `scale`, say. */
  subresource?: string;
  gracePeriodSeconds?: number;
  propagation?: "background" | "foreground" | "orphan";
  /** The status to write instead if a step before this one is refused. Default: the current one. */
  otherwise?: object;
  /** Where in `otherwise` the cause of that refusal goes, as JSON pointers such as `/error`. */
  errorAt?: string | readonly string[];
}

/** An Event is sent if all its conditions hold. */
export interface EventOptions {
  warning?: boolean;
  annotations?: Record<string, string>;
  component?: string;
  ifChanged?: Steps;
  ifFailed?: Steps;
}

type Options<Name extends keyof StepOptions = never> = Pick<StepOptions, "after" | "cluster" | Name>;
type DeleteOptions = Options<"guarded" | "gracePeriodSeconds" | "propagation">;

/** Nothing is written until the pass returns and its plan is checked. */
export class Plan extends Reads {
  /** Server-side apply; skipped when it would change nothing. */
  apply(kind: Kind<unknown>, desired: object, options: Options<"owned" | "adopt"> = {}): Step {
    return step(plan.apply, [text(kind.alias), encode(desired)], options, "owned", "adopt");
  }

  /** Creates an object if it is absent. Never updates it. */
  create(kind: Kind<unknown>, desired: object, options: Options<"owned"> = {}): Step {
    return step(plan.create, [text(kind.alias), encode(desired)], options, "owned");
  }

  /** A JSON merge patch, guarded by the version that this pass read. */
  patch(
    kind: Kind<unknown>,
    target: Target,
    patch: object,
    options: Options<"guarded" | "subresource"> = {},
  ): Step {
    return step(
      plan.patch,
      [text(kind.alias), key(target), encode(patch)],
      options,
      "guarded",
      "subresource",
    );
  }

  /** Deletes an object, guarded by the UID that this pass read. Already gone is success. */
  delete(kind: Kind<unknown>, target: Target, options: DeleteOptions = {}): Step {
    const known = ["guarded", "gracePeriodSeconds", "propagation"];
    return step(plan.delete, [text(kind.alias), key(target)], options, ...known);
  }

  /** Removes a Pod through the eviction API, which honours disruption budgets. */
  evict(kind: Kind<unknown>, target: Target, options: Options<"guarded"> = {}): Step {
    return step(plan.evict, [text(kind.alias), key(target)], options, "guarded");
  }

  /** Adds a finalizer that the controller or the kind declares. */
  addFinalizer(kind: Kind<unknown>, target: Target, name: string, options: Options = {}): Step {
    return step(plan.addFinalizer, [text(kind.alias), key(target), text(name)], options);
  }

  /** Removes a finalizer that the controller or the kind declares. */
  removeFinalizer(kind: Kind<unknown>, target: Target, name: string, options: Options = {}): Step {
    return step(plan.removeFinalizer, [text(kind.alias), key(target), text(name)], options);
  }

  /**
   * The reconciled object's whole new status. Only the difference is written.
   *
   * If a step before it is refused, and it has neither `otherwise` nor `errorAt`, a `Ready` condition in
   * `status` is set to `False`.
   */
  setStatus(status: object, options: Pick<StepOptions, "after" | "otherwise" | "errorAt"> = {}): Step {
    return step(plan.setStatus, [encode(status)], options, "otherwise", "errorAt");
  }

  /** An Event on the reconciled object. The reason is one word in upper camel case. */
  emit(reason: string, message: string, options: EventOptions = {}): void {
    only(options, "warning", "annotations", "component", "ifChanged", "ifFailed");
    const { warning, component } = options;
    const annotations = Object.entries(options.annotations ?? {});
    for (const value of [reason, message, component ?? "", ...annotations.flat()]) text(value);
    const [changed, failed] = [borrow(options.ifChanged), borrow(options.ifFailed)];
    const event = plan.emit(reason, message);
    if (warning) event.warning();
    for (const [name, value] of annotations) event.annotate(name, value);
    if (component !== undefined) event.component(component);
    changed((handle) => event.ifChanged(handle));
    failed((handle) => event.ifFailed(handle));
    release(event);
  }

  /** Runs again no later than `time`, whatever backoff is in force. The earliest request wins. */
  wakeAt(time: Date): void {
    wake(nanoseconds(time.getTime()));
  }

  /** Runs again no later than this long from now. */
  wakeAfter(milliseconds: number): void {
    wake(context.now() + nanoseconds(milliseconds));
  }

  /** Carries out the plan, then counts the pass as failed. Throwing discards the plan instead. */
  retry(reason: string): void {
    plan.retry(text(reason));
  }
}

function nanoseconds(milliseconds: number): bigint {
  return BigInt(Math.max(Math.ceil(milliseconds), 0)) * 1_000_000n;
}

function wake(time: bigint): void {
  const never = (1n << 64n) - 1n;
  plan.wakeAt(time < never ? time : never);
}

/** A target as the host takes it. */
export function key(target: Target): plan.Key {
  if (typeof target === "string") return { name: target };
  const { namespace, name } = "metadata" in target ? target.metadata : target;
  return namespace ? { namespace: text(namespace), name: text(name) } : { name: text(name) };
}

function step<Arguments extends unknown[]>(
  make: (...values: Arguments) => plan.Step,
  values: Arguments,
  options: StepOptions,
  ...known: string[]
): Step {
  only(options, "after", "cluster", ...known);
  const { cluster, owned, adopt, guarded, subresource, gracePeriodSeconds, propagation } = options;
  const otherwise = options.otherwise === undefined ? undefined : encode(options.otherwise);
  const pointers = [options.errorAt ?? []].flat().map(text);
  const earlier = borrow(options.after);
  const handle = make(...values);
  earlier((other) => handle.after(other));
  if (cluster !== undefined) handle.cluster(text(cluster));
  if (owned === false) handle.unowned();
  if (adopt) handle.adopt();
  if (guarded === false) handle.unguarded();
  if (subresource !== undefined) handle.subresource(text(subresource));
  if (gracePeriodSeconds !== undefined) handle.gracePeriod(unsigned(gracePeriodSeconds));
  if (propagation !== undefined) handle.propagation(propagation);
  if (otherwise !== undefined) handle.otherwise(otherwise);
  for (const pointer of pointers) handle.errorAt(pointer);
  return toStep(handle);
}
