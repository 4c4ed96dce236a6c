/** The policy's own counters and gauges, which the host serves as `policy_POLICY__NAME`. */

import * as metrics from "tenon:policy/metrics@0.1.0";
import { borrow, type Step } from "./steps.ts";
import { only, text } from "./values.ts";

/** Each should have few values. One that is null or undefined is left out. */
export type Labels = Record<string, string | number | boolean | null | undefined>;

/** A number that only grows. Its name is in `lower_snake_case`. */
export class Counter {
  readonly #about: [string, string];

  constructor(name: string, help: string) {
    this.#about = [text(name), text(help)];
  }

  /** Adds to it: each time that a pass gets here, or only if a step changes something. */
  add(amount = 1, labels: Labels = {}, options: { ifChanged?: Step } = {}): void {
    only(options, "ifChanged");
    const sample = [...this.#about, pairs(labels), Number(amount)] as const;
    if (options.ifChanged === undefined) {
      metrics.count(...sample, undefined);
    } else {
      borrow(options.ifChanged)((handle) => metrics.count(...sample, handle));
    }
  }
}

/** A sum over the reconciled objects. Its name is in `lower_snake_case`. */
export class Gauge {
  readonly #about: [string, string];

  constructor(name: string, help: string) {
    this.#about = [text(name), text(help)];
  }

  /** Sets this object's part of the sum. That stands until its next pass, so set it in every one. */
  set(value: number, labels: Labels = {}): void {
    metrics.gauge(...this.#about, pairs(labels), Number(value));
  }
}

function pairs(labels: Labels): [string, string][] {
  return Object.entries(labels).map(([name, value]) => [name, String(value ?? "")]);
}
