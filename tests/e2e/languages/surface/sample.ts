// A kind with every sort of field. sample.rs and sample.py have the same.

import { kind, mutating } from "tenon";
import * as z from "zod";

const Mode = z.enum(["fast", "safe"]);

const Disk = z
  .strictObject({ sizeGb: z.int().positive().default(10), storageClass: z.string().nullish() })
  .describe("Where the data goes.");

const Source = z.discriminatedUnion("type", [
  z.object({ type: z.literal("git"), url: z.string() }),
  z.object({ type: z.literal("image"), reference: z.string() }),
]);

const Spec = z.object({
  title: z
    .string()
    .regex(/^[a-z]+$/)
    .describe("What to call it."),
  replicas: z.int().min(0).default(1),
  note: z.string().optional(),
  mode: Mode.default("safe"),
  fallback: Mode.nullish(),
  disk: Disk.prefault({}),
  spares: z.record(z.string(), Disk).optional(),
  ports: z.array(z.union([z.int(), z.string()])).optional(),
  tags: z.array(z.string()).meta({ "x-kubernetes-list-type": "set" }).optional(),
  source: Source.optional(),
  extra: z.unknown().optional(),
});

export const Sample = kind("js.example.com/v1", "Sample", {
  schema: z.object({ spec: Spec, status: z.object({ conditions: z.array(z.any()) }).optional() }),
  crd: { shortNames: ["smp"], categories: ["samples-of-types"], columns: { Size: ".spec.disk.sizeGb" } },
});

const Draft = kind("test.example.com/v1", "Draft", { schema: z.object({ spec: Spec }), optional: true });

export const double = mutating("double", Draft, (_, { object }) => {
  object.spec.disk.sizeGb *= 2;
});
