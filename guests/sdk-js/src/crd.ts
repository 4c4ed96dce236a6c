/** Typed objects, and CRDs from their types. The host makes a type's JSON Schema structural. */

type Outcome<T> = { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** A zod schema, or that of another library which implements Standard Schema and Standard JSON Schema. */
export interface Schema<T = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Outcome<T> | Promise<Outcome<T>>;
    readonly jsonSchema?: { readonly input: (options: { readonly target: string }) => object };
  };
}

/** One version of a CustomResourceDefinition. */
export interface Crd {
  /** A JSON Schema of the whole object. Default: that of the kind's `schema`. */
  schema?: object;
  clusterScoped?: boolean;
  /** Of several versions of a kind, this is the one that is stored. */
  storage?: boolean;
  shortNames?: readonly string[];
  categories?: readonly string[];
  /** What `kubectl get` shows: each heading, with a path such as `.spec.size`. */
  columns?: Record<string, string>;
}

/** The `crd` of an entry in the manifest's `kinds`. Unknown options stay in it, for the host to refuse. */
export function describeCrd({ columns = {}, ...crd }: Crd, typed: Schema | undefined): object {
  const schema = crd.schema ?? typed?.["~standard"].jsonSchema?.input({ target: "draft-2020-12" });
  if (!schema) throw new TypeError("a crd needs a JSON Schema, or on its kind a schema that gives one");
  return { ...crd, schema, columns: Object.entries(columns).map(([name, path]) => ({ name, path })) };
}

/** An object as the schema reads it, beside the top-level fields that it does not name. */
export function readWith(kind: string, schema: Schema, object: { metadata?: { name?: string } }): object {
  const outcome = schema["~standard"].validate(object);
  if ("then" in outcome) throw new TypeError(`the schema of ${kind} is async, and a read cannot wait`);
  if (!outcome.issues) return { ...object, ...(outcome.value as object) };
  const problems = outcome.issues.slice(0, 5).map(({ path = [], message }) => {
    const place = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
    return `${place}: ${message}`;
  });
  throw new TypeError(`${kind} ${object.metadata?.name}: ${problems.join("; ")}`);
}
