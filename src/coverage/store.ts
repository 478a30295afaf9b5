// The coverage in a report directory.

import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { COVERAGE_STEM } from "../report/claim.ts";
import { parseJson } from "../report/store.ts";
import { validate, writeAtomically } from "../util/files.ts";
import { readInput } from "../util/input-file.ts";
import type { Coverage } from "./coverage.ts";
import { formatProfile, percentReached, profileLines } from "./profile.ts";

const LIMIT_KIB = 256 * 1024;
const HEADER = { format: "func-conformance coverage", schemaVersion: 1 } as const;

const count = z.int().nonnegative();
const bits = z.codec(z.base64(), z.instanceof(Buffer), {
  decode: (text) => Buffer.from(text, "base64"),
  encode: (bytes) => bytes.toString("base64"),
});
const reaches = z.record(z.string(), z.object({ bits, lost: z.boolean() }));
const goFunction = z.object({
  module: z.string(),
  file: z.string(),
  name: z.string(),
  blocks: z.array(z.tuple([count, count, count, count, count])),
});
const schema = z.object({
  format: z.literal(HEADER.format),
  schemaVersion: z.literal(HEADER.schemaVersion),
  programs: z.record(z.string(), z.array(goFunction)),
  uncovered: z.array(z.object({ flag: z.string(), module: z.string().optional() })),
  probes: reaches,
  scenarios: z.record(z.string(), reaches),
});

/**
 * Writes the coverage and its profile, and resolves with a line about each profile. `go tool cover` looks for the source
 * of all that a profile names, so where there are several modules, each also gets a profile of its own.
 */
export async function writeCoverage(coverage: Coverage, dir: string): Promise<string[]> {
  const lines = profileLines(coverage);
  const modules = [...new Set(lines.map(({ module }) => module))].filter(Boolean).sort();
  const parts = modules.map((module) => ({
    module,
    file: join(dir, `${COVERAGE_STEM}${modules.length > 1 ? `.${module.replace(/[^\w.-]/g, "-")}` : ""}.out`),
    own: lines.filter((line) => line.module === module),
  }));
  await writeAtomically({
    ...Object.fromEntries(parts.map(({ file, own }) => [file, formatProfile(own)])),
    [join(dir, `${COVERAGE_STEM}.out`)]: formatProfile(lines),
    [join(dir, `${COVERAGE_STEM}.json`)]: JSON.stringify(z.encode(schema, { ...HEADER, ...coverage })),
  });
  return parts.map(({ module, file, own }) => `Coverage: ${percentReached(own)} of ${module}, in ${file}`);
}

/** Nothing if the run was made without `--coverage`. */
export async function readCoverage(dir: string): Promise<Coverage | undefined> {
  const file = join(dir, `${COVERAGE_STEM}.json`);
  if (!existsSync(file)) return undefined;
  return validate(schema, parseJson(await readInput(file, LIMIT_KIB), file), file, "the coverage of a run");
}
