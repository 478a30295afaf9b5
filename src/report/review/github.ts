import { existsSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import type { Env } from "../../process/group.ts";
import { validate } from "../../util/files.ts";
import { readInput } from "../../util/input-file.ts";
import { annotation, outputsOf, setOutputs } from "../github.ts";
import { parseJson, readResults } from "../store.ts";
import { reviewSchema } from "./review.ts";

const LIMIT_KIB = 64 * 1024;

/** Only regressions are annotated, since what fails on both sides is not the change's doing. */
export async function publishReview(dir: string, env: Env): Promise<void> {
  const file = join(dir, "review.json");
  const stored = parseJson(await readInput(file, LIMIT_KIB), file);
  const { verdict, error, regressions } = validate(reviewSchema, stored, file, "a func-conformance review");
  if (error !== undefined) console.log(annotation("error", "func-conformance: no verdict", error));
  for (const { summary } of regressions) console.log(annotation("error", "func-conformance: regression", summary));
  if (env.GITHUB_STEP_SUMMARY)
    await appendFile(env.GITHUB_STEP_SUMMARY, await readInput(join(dir, "review.md"), LIMIT_KIB));
  // A diff that reaches no scenario leaves no report.
  const run = existsSync(join(dir, "report.json")) && outputsOf(await readResults(dir));
  const regressed = verdict === "error" ? "" : verdict === "regressed";
  await setOutputs({ ...run, review: verdict, regressed }, env);
}
