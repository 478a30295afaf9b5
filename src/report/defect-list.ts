// The defects of upstream's that this package knows, from fixtures/defects.

import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { once } from "es-toolkit";
import { parse } from "yaml";
import { validate } from "../util/files.ts";
import { packagePath } from "../util/package-root.ts";
import { type Defect, defectsOf } from "../verdict/defects.ts";
import { type ListedDefect, listedDefectSchema } from "../verdict/listed-defect.ts";
import type { Results } from "../verdict/schema.ts";

export const listedDefects: () => ListedDefect[] = once(() =>
  readdirSync(packagePath("fixtures", "defects"))
    .filter((name) => name.endsWith(".yaml"))
    .sort()
    .map((name) => {
      const file = packagePath("fixtures", "defects", name);
      const defect = validate(listedDefectSchema, parse(readFileSync(file, "utf8")), file, "a defect");
      return { id: basename(name, ".yaml"), ...defect };
    }),
);

/** A run of the reference pair alone has none of upstream's defects, and is spared reading them. */
export function defectsIn(report: Results): Defect[] {
  return defectsOf(report, report.named?.length ? listedDefects() : []);
}
