/** What most operators need: pruning, conditions, Secrets, Jobs and updates. The host does the work. */

import * as helpers from "tenon:policy/helpers@0.1.0";
import type { Step as Handle } from "tenon:policy/plan@0.1.0";
import * as updates from "tenon:policy/updates@0.1.0";
import { parse } from "./json.ts";
import type { Kind } from "./kind.ts";
import { key, Plan, type StepOptions, type Target } from "./plan.ts";
import { ReadError } from "./reads.ts";
import { borrow, type Step, toStep } from "./steps.ts";
import { attempt, encode, only, text } from "./values.ts";

/** One of Kubernetes' standard status conditions. */
export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
  lastTransitionTime: string;
  observedGeneration?: number;
}

/** How far a Job is, the same for people, and what this pass planned for it. */
export interface JobRun {
  state: "idle" | "running" | "failed" | "done";
  message: string;
  steps: Step[];
}

/** What happens to a child that differs from what it should be. */
export type Strategy = "in-place" | "recreate" | "on-delete";

/** A condition that a child's status must have. */
export interface Check {
  condition: string;
  /** Default: `True`. Null matches any. */
  status?: string | null;
  reason?: string;
}

/** What this pass planned of a rolling update, and why that is not over. */
export interface Progress {
  steps: Step[];
  /** Undefined once every child is up to date and passes the checks. */
  waiting: string | undefined;
}

type Ordered = Pick<StepOptions, "after">;

/** These read and plan as the policy would, so its kinds must allow what they do. */
export class Helpers extends Plan {
  /** Deletes the children of this kind that the pass has not applied, created or kept so far. */
  prune(kind: Kind<unknown>, options: Ordered = {}): Step[] {
    const finish = finisher(options);
    const numbers = attempt(() => helpers.prune(text(kind.alias)), ReadError);
    return Array.from(numbers, (number) => finish(helpers.stepAt(number)));
  }

  /** Spares a child from `prune` without writing it. */
  keep(kind: Kind<unknown>, target: Target): void {
    helpers.keep(text(kind.alias), key(target));
  }

  /** The object's conditions, with this one and those set before, for `setStatus`. Null is `Unknown`. */
  setCondition(type: string, status: boolean | null, reason: string, message = ""): Condition[] {
    if (status !== null && typeof status !== "boolean") {
      throw new TypeError(`a condition's status is true, false or null, not ${typeof status}`);
    }
    const texts = { type: text(type), reason: text(reason), message: text(message) };
    return parse(helpers.setCondition(status === null ? texts : { ...texts, status }));
  }

  /** Creates a Secret if it is absent, with 32 random letters and digits at each of `keys`. */
  generateSecret(
    kind: Kind<unknown>,
    secret: object,
    keys: readonly string[],
    options: Pick<StepOptions, "after" | "owned"> = {},
  ): Step {
    const finish = finisher(options, "owned");
    const call = () => helpers.generateSecret(text(kind.alias), encode(secret), [keys].flat().map(text));
    return finish(helpers.stepAt(attempt(call, ReadError)));
  }

  /** Runs a Job once for each revision. It waits for that of another one to end, and replaces it. */
  runJob(kind: Kind<unknown>, job: object, revision: string, options: Ordered = {}): JobRun {
    return run(() => helpers.runJob(text(kind.alias), encode(job), text(revision)), options);
  }

  /**
   * Holds the object with a finalizer, and once it is deleted, until the Job has succeeded.
   *
   * No Job can start in a namespace that is being deleted, so there this logs a warning and lets go.
   */
  runJobBeforeDeletion(kind: Kind<unknown>, job: object, finalizer: string): JobRun {
    return run(() => helpers.runJobBeforeDeletion(text(kind.alias), encode(job), text(finalizer)), {});
  }

  /** Creates a child if it is absent, and otherwise follows the strategy. */
  update(kind: Kind<unknown>, desired: object, strategy: Strategy, options: Ordered = {}): Step | undefined {
    const finish = finisher(options);
    const handle = attempt(() => updates.update(text(kind.alias), encode(desired), strategy), ReadError);
    return handle && finish(handle);
  }

  /** Why a child is not yet like `desired`, seen as such by its own controller, and past the checks. */
  obstacle(kind: Kind<unknown>, desired: object, checks: readonly Check[] = []): string | undefined {
    return attempt(() => updates.obstacle(text(kind.alias), encode(desired), checks.map(lower)), ReadError);
  }

  /** Creates the absent children, and updates the others one at a time, as each passes the checks. */
  roll(
    kind: Kind<unknown>,
    desired: readonly object[],
    strategy: Strategy,
    checks: readonly Check[] = [],
    options: Ordered = {},
  ): Progress {
    const finish = finisher(options);
    const call = () => updates.roll(text(kind.alias), desired.map(encode), strategy, checks.map(lower));
    const { steps, waiting } = attempt(call, ReadError);
    return { steps: Array.from(steps, (handle) => finish(handle)), waiting };
  }
}

/** Checks the options before anything is planned, and returns a function that gives them to a step. */
function finisher(options: StepOptions, ...known: string[]): (handle: Handle) => Step {
  only(options, "after", ...known);
  const earlier = borrow(options.after);
  return (handle) => {
    earlier((other) => handle.after(other));
    if (options.owned === false) handle.unowned();
    return toStep(handle);
  };
}

function run(call: () => helpers.JobRun, options: Ordered): JobRun {
  const finish = finisher(options);
  const { state, message, steps } = attempt(call, ReadError);
  return { state, message, steps: Array.from(steps, (number) => finish(helpers.stepAt(number))) };
}

function lower(check: Check): updates.Check {
  only(check, "condition", "status", "reason");
  const { condition, status = "True", reason } = check;
  return {
    condition: text(condition),
    ...(status === null ? {} : { status: text(status) }),
    ...(reason === undefined ? {} : { reason: text(reason) }),
  };
}
