// Rewrites schemas/ from the zod schemas that the harness itself validates with.

import { writeAtomically } from "../src/harness/report/files.ts";
import { jsonSchemas } from "../src/harness/report/schema.ts";
import { packagePath } from "../src/process/package-root.ts";

for (const [name, schema] of Object.entries(jsonSchemas())) {
  await writeAtomically({ [packagePath("schemas", name)]: `${JSON.stringify(schema, null, 2)}\n` });
}
