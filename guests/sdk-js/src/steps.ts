/** A pass may hold only so many handles, so a step is kept as its number in the plan. */

import { numberOf, stepAt } from "tenon:policy/helpers@0.1.0";
import type { Step as Handle } from "tenon:policy/plan@0.1.0";
import { release } from "./values.ts";

/** One planned write. Steps are independent unless ordered by `after` or aimed at one object. */
export class Step {
  declare private readonly opaque: never;
}

/** One step or several. */
export type Steps = Step | readonly Step[];

const numbers = new WeakMap<Step, number>();

/** Gives a handle back, and returns what stands for it. */
export function toStep(handle: Handle): Step {
  const step = new Step();
  numbers.set(step, numberOf(handle));
  release(handle);
  return step;
}

/** Checks these steps now, so that a mistake plans nothing. The function that it returns lends their handles. */
export function borrow(steps: Steps = []): (use: (handle: Handle) => void) => void {
  const borrowed = [steps].flat().map((step) => {
    const number = numbers.get(step);
    if (number === undefined) throw new TypeError(`expected a step, not ${typeof step}`);
    return number;
  });
  return (use) => {
    for (const number of borrowed) {
      const handle = stepAt(number);
      use(handle);
      release(handle);
    }
  };
}
