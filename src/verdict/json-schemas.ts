import * as z from "zod";
import { baselineSchema } from "./baseline-schema.ts";
import { listedDefectSchema } from "./listed-defect.ts";
import { matrixSchema } from "./matrix-schema.ts";
import { reportSchema } from "./schema.ts";
import { upgradeSchema } from "./upgrade-schema.ts";

/** The files in schemas/, by name. They describe what is accepted, so a report may gain fields within a version. */
export function jsonSchemas(): Record<string, unknown> {
  const schemas = {
    report: reportSchema,
    baseline: baselineSchema,
    matrix: matrixSchema,
    upgrade: upgradeSchema,
    defect: listedDefectSchema,
  };
  return Object.fromEntries(
    Object.entries(schemas).map(([name, schema]) => [`${name}.schema.json`, z.toJSONSchema(schema, { io: "input" })]),
  );
}
