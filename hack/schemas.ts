// Rewrites schemas/ from the zod schemas that the harness itself validates with.

import * as z from "zod";
import { reviewSchema } from "../src/report/review/review.ts";
import { writeAtomically } from "../src/util/files.ts";
import { packagePath } from "../src/util/package-root.ts";
import { jsonSchemas } from "../src/verdict/json-schemas.ts";

const schemas = { ...jsonSchemas(), "review.schema.json": z.toJSONSchema(reviewSchema) };
for (const [name, schema] of Object.entries(schemas)) {
  await writeAtomically({ [packagePath("schemas", name)]: `${JSON.stringify(schema, null, 2)}\n` });
}
