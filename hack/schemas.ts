// Rewrites schemas/ from the zod schemas that the harness itself validates with.

import { writeAtomically } from "../src/util/files.ts";
import { packagePath } from "../src/util/package-root.ts";
import { jsonSchemas } from "../src/verdict/schema.ts";

for (const [name, schema] of Object.entries(jsonSchemas())) {
  await writeAtomically({ [packagePath("schemas", name)]: `${JSON.stringify(schema, null, 2)}\n` });
}
