/** Calls to systems outside the cluster, and requests that the policy answers. */

import * as http from "tenon:policy/http@0.1.0";
import { parse, stringify } from "./json.ts";
import { attempt, only, own, release, text, unsigned } from "./values.ts";

type Pairs = [string, string][];

/** A request got no response. A dry run withholds those that change things. */
export class SendError extends Error {
  override name = "SendError";
  readonly reason: "denied" | "withheld" | "credential-missing" | "timeout" | "transport" | "other";

  constructor(reason: SendError["reason"], detail?: string) {
    super(detail ? `${reason}: ${detail}` : reason);
    this.reason = reason;
  }
}

/**
 * Each credential is the name of a Secret, which the host attaches and the policy never sees.
 * A name is `NAME`, in the reconciled object's namespace, or `NAMESPACE/NAME`.
 */
export interface RequestOptions {
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** A body to send as JSON. */
  json?: unknown;
  timeoutMilliseconds?: number;
  clientCertificate?: string;
  bearerToken?: string;
  basicAuth?: string;
  /** Post the Secret's user name and password to `url`, and use the reply as a bearer token. */
  formLogin?: { secret: string; url: string };
  /** As `clientCertificate`, with other keys in place of `tls.crt` and `tls.key`. */
  clientCertificateKeys?: { secret: string; certificateKey: string; privateKey: string };
  /** As `basicAuth`, with other keys in place of `username` and `password`. */
  basicAuthKeys?: { secret: string; usernameKey: string; passwordKey: string };
  /** Send `Authorization: SCHEME VALUE`, with the value of the Secret's key. */
  authorization?: { scheme: string; secret: string; key: string };
  /** The only authorities to trust, in place of any in a credential's Secret. */
  trust?: "system" | { pem: string } | { secret: string; key: string } | { configMap: string; key: string };
}

class Message {
  readonly body: Uint8Array;
  readonly headers: Pairs;

  constructor(body: string | Uint8Array, headers: Pairs) {
    this.body = bytes(body);
    this.headers = Array.from(headers, ([name, value]) => [text(name), text(value)]);
  }

  /** The first header of this name, in any case. */
  header(name: string): string | undefined {
    return this.headers.find(([known]) => known.toLowerCase() === name.toLowerCase())?.[1];
  }

  /** The body as UTF-8. */
  text(): string {
    return new TextDecoder().decode(this.body);
  }

  /** The body, parsed. */
  json<T = unknown>(): T {
    return parse(this.text());
  }
}

/** What `pass.http` returns, and what `serve` must. */
export class Reply extends Message {
  readonly status: number;

  constructor(status: number, body: string | Uint8Array = "", headers: Pairs = []) {
    super(body, headers);
    this.status = unsigned(status);
  }

  /** A JSON reply. */
  static json(value: unknown, status = 200): Reply {
    return new Reply(status, stringify(value), [["content-type", "application/json"]]);
  }

  /** A plain text reply. */
  static text(body: string, status = 200): Reply {
    return new Reply(status, body, [["content-type", "text/plain; charset=utf-8"]]);
  }
}

/** A request for `serve`. */
export class Incoming extends Message {
  readonly method: string;
  /** As sent, without the query. */
  readonly path: string;
  /** What followed `?`, or nothing. */
  readonly query: string;
  /** The caller's address, without its port. */
  readonly peer: string;

  constructor(method: string, target: string, headers: Pairs, body: Uint8Array, peer: string) {
    super(body, headers);
    this.method = method;
    const [path = "", ...query] = target.split("?");
    this.path = path;
    this.query = query.join("?");
    this.peer = peer;
  }
}

const CREDENTIALS = ["clientCertificate", "bearerToken", "basicAuth"] as const;
const COMPOUND = ["formLogin", "clientCertificateKeys", "basicAuthKeys", "authorization", "trust"] as const;

/** See `Pass.http`. */
export function send(method: string, url: string, options: RequestOptions): Reply {
  only(options, "headers", "body", "json", "timeoutMilliseconds", ...CREDENTIALS, ...COMPOUND);
  const { headers = {}, body, json, timeoutMilliseconds } = options;
  const request = new http.Request(text(method), text(url));
  try {
    for (const [name, value] of Object.entries(headers)) request.header(name, text(value));
    if (json !== undefined) {
      if (body !== undefined) throw new TypeError("give a request `body` or `json`, not both");
      const isTyped = Object.keys(headers).some((name) => name.toLowerCase() === "content-type");
      if (!isTyped) request.header("content-type", "application/json");
      request.body(bytes(stringify(json)));
    }
    if (body !== undefined) request.body(bytes(body));
    if (timeoutMilliseconds !== undefined) request.timeout(unsigned(timeoutMilliseconds));
    authenticate(request, options);
    if (options.trust !== undefined) trust(request, options.trust);
    const response = attempt(() => request.send(), SendError);
    return new Reply(response.status, response.body, response.headers);
  } finally {
    release(request);
  }
}

function authenticate(request: http.Request, options: RequestOptions): void {
  for (const credential of CREDENTIALS) {
    if (options[credential] !== undefined) request[credential](text(options[credential]));
  }
  if (options.formLogin) request.formLogin(text(options.formLogin.secret), text(options.formLogin.url));
  if (options.clientCertificateKeys) {
    const { secret, certificateKey, privateKey } = options.clientCertificateKeys;
    request.clientCertificateKeys(text(secret), text(certificateKey), text(privateKey));
  }
  if (options.basicAuthKeys) {
    const { secret, usernameKey, passwordKey } = options.basicAuthKeys;
    request.basicAuthKeys(text(secret), text(usernameKey), text(passwordKey));
  }
  if (options.authorization) {
    const { scheme, secret, key } = options.authorization;
    request.authorization(text(scheme), text(secret), text(key));
  }
}

function trust(request: http.Request, source: NonNullable<RequestOptions["trust"]>): void {
  if (source === "system") request.trustSystem();
  else if ("pem" in source) request.trustPem(text(source.pem));
  else if ("secret" in source) request.trustSecret(text(source.secret), text(source.key));
  else request.trustConfigMap(text(source.configMap), text(source.key));
}

function bytes(body: string | Uint8Array): Uint8Array {
  return ArrayBuffer.isView(body) ? own(body) : new TextEncoder().encode(text(body));
}
