// What people use a pair for, and whether a pairing can do it.

import { coreFeatures, HAND_OVER } from "../../contract/features.ts";
import { MAIN_CHECK } from "../../contract/requirement.ts";
import { firstLine } from "../../util/text.ts";
import { hasFailed, successorsIn } from "../../verdict/failures.ts";
import { describeFeature } from "../../verdict/features.ts";
import type { Job } from "../../verdict/matrix-schema.ts";
import type { Results } from "../../verdict/schema.ts";

/** Each with the scenario that tries it. */
export const JOBS: Record<Job["name"], string> = {
  deploy: "deploy-prebuilt-image",
  "hand-over": HAND_OVER,
  rebuild: "middleware-outdated-rebuild",
  "private images": "middleware-pull-secret",
};

export function jobsOf(results: Results): Job[] {
  return (Object.keys(JOBS) as Job["name"][]).map((name) => ({ name, ...stateOf(results, JOBS[name]) }));
}

/** A job fails by an outage. A scenario's lesser checks look at a job that has worked. */
function stateOf({ scenarios, features }: Results, wanted: string): Omit<Job, "name"> {
  const id = successorsIn(scenarios)(wanted);
  const found = scenarios.find((each) => each.id === id);
  const scenario = found?.id;
  const vital = found?.checks.filter(({ name, harm }) => name === MAIN_CHECK || harm === "outage") ?? [];
  const failed = vital.find((check) => hasFailed(check) && check.kind !== "not-started");
  if (failed) return { status: "fails", scenario, why: firstLine(failed.buildError ?? failed.reason ?? "") };
  if (vital.some(({ name, status }) => name === MAIN_CHECK && status === "passed"))
    return { status: "works", scenario };
  const lacking = wanted === HAND_OVER && features && coreFeatures.find((each) => !features.present.includes(each));
  if (lacking) return { status: "not-offered", why: `It needs ${describeFeature(lacking)}.` };
  const why = found?.status === "skipped" && found.reason ? `It ${firstLine(found.reason)}.` : undefined;
  return { status: "not-tested", scenario, why };
}
