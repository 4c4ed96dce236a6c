/** The inputs of a pass. */

import * as context from "tenon:policy/context@0.1.0";
import { Helpers } from "./helpers.ts";
import { type Reply, type RequestOptions, send } from "./http.ts";
import { parse } from "./json.ts";
import type { Key } from "./kind.ts";
import { own, unsigned } from "./values.ts";

/** A write that failed. */
export interface Failure {
  verb: string;
  /** The kind's alias. */
  kind: string;
  namespace?: string | null;
  name: string;
  cluster?: string | null;
  /** The HTTP status, or 0 if there was no reply. */
  code: number;
  reason: string;
  message: string;
}

/** One call of a controller or of `serve`: its inputs, its reads and its plan. It is the object's key too. */
export class Pass extends Helpers implements Key {
  readonly namespace: string | undefined;
  readonly name: string;

  constructor(key: Key) {
    super();
    this.namespace = key.namespace;
    this.name = key.name;
  }

  /** False when the object has left the controller's selector and only a finalizer keeps it here. */
  get selected(): boolean {
    return context.selected();
  }

  /** The time, constant for the whole pass. */
  get now(): Date {
    return new Date(Number(context.now() / 1_000_000n));
  }

  /** The writes that failed in this object's previous pass. A hint: a restart forgets them. */
  get lastFailures(): Failure[] {
    return parse(context.lastFailures());
  }

  /** The names of the policy's member clusters. */
  get clusters(): string[] {
    return [...context.clusters()];
  }

  /** The policy's settings, already checked against their schema. */
  settings<T = Record<string, unknown>>(): T {
    return parse(context.settings());
  }

  /** Secure random bytes, at most 64 KiB. */
  random(length: number): Uint8Array {
    return own(context.random(unsigned(length)));
  }

  /** Sends a request now, within the `egress` rules. It throws a `SendError` only if there is no response. */
  http(method: string, url: string, options: RequestOptions = {}): Reply {
    return send(method, url, options);
  }
}
