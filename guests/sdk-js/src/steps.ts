/**
 * The plan waits here until the pass ends. Only then is it known which steps others refer to, so each handle
 * can go back after its last use, and a long plan stays under the limit on open handles.
 */

import type { Step as Handle } from "tenon:policy/plan@0.1.0";
import { release } from "./values.ts";

/** One planned write. Steps are independent unless ordered by `after` or aimed at one object. */
export class Step {
  declare private readonly opaque: never;
}

/** One step or several. */
export type Steps = Step | readonly Step[];

interface Slot {
  uses: number;
  handle?: Handle;
}

const slots = new WeakMap<Step, Slot>();
const waiting: (() => void)[] = [];

/** Queues a call to the host. */
export function defer(call: () => void): void {
  waiting.push(call);
}

/** Queues a step. */
export function deferStep(make: () => Handle): Step {
  const [step, slot]: [Step, Slot] = [new Step(), { uses: 0 }];
  slots.set(step, slot);
  defer(() => {
    slot.handle = make();
    if (slot.uses === 0) release(slot.handle);
  });
  return step;
}

/** Keeps the handles of these steps for one use, by the function that it returns. */
export function borrow(steps: Steps = []): (use: (handle: Handle) => void) => void {
  const borrowed = [steps].flat().map((step) => {
    const slot = slots.get(step);
    if (!slot) throw new TypeError(`expected a step, not ${typeof step}`);
    slot.uses += 1;
    return slot;
  });
  return (use) => {
    for (const slot of borrowed) {
      // It was queued earlier, so it has been made.
      const handle = slot.handle as Handle;
      use(handle);
      slot.uses -= 1;
      if (slot.uses === 0) release(handle);
    }
  };
}

/** Hands the plan to the host. */
export function flush(): void {
  for (const call of waiting.splice(0)) call();
}
