import { castOf, type History, play, type ScenarioOptions, suite } from "func-conformance";

const scenario = suite("explore", {
  basis: "documented",
  source: "knative/func v1.22.2, docs/reference/func_yaml.md, func_deploy.md and the pages of the other commands",
});

/** Declares a scenario that plays a history. */
export function plays(id: string, options: Partial<ScenarioOptions> & { title: string }, history: History): void {
  scenario(id, { level: "must", ...castOf(history), ...options }, (fixtures) => play(fixtures, history));
}
