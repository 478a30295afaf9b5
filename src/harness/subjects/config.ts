import * as z from "zod";
import { readSettings } from "../input-file.ts";
import { type SubjectFeature, subjectFeatures } from "./features.ts";

const env = z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string()).default({});

const schema = z.strictObject({
  cli: z.strictObject({ version: z.string().optional(), env }).prefault({}),
  operator: z
    .strictObject({
      version: z.string().optional(),
      env,
      args: z.array(z.string()).default([]),
      /** The version of faas-js-runtime that an operator in a pod calls the latest. */
      latestMiddleware: z.string().optional(),
    })
    .prefault({}),
  features: z.partialRecord(z.enum(Object.keys(subjectFeatures) as SubjectFeature[]), z.boolean()).default({}),
});

/** What cannot be detected about the subjects. */
export type SubjectConfig = z.infer<typeof schema>;

export async function readSubjectConfig(file: string | undefined): Promise<SubjectConfig> {
  return file === undefined ? schema.parse({}) : readSettings(file, schema);
}

export function applyDeclared(detected: SubjectFeature[], declared: SubjectConfig["features"]): SubjectFeature[] {
  const all = Object.keys(subjectFeatures) as SubjectFeature[];
  return all.filter((feature) => declared[feature] ?? detected.includes(feature));
}
