import type { History } from "../scenario/history/model.ts";
import type { Miss } from "./trial.ts";

/** A file for `suites/`, or for a project of the user's own, whose one scenario plays the history. */
export function scenarioText({ steps, ...rest }: History, { aspect, part }: Miss): string {
  const id = `explored-${aspect.toLowerCase().replace(/[^a-z0-9]+/g, "-")}`;
  const fields = Object.entries(rest).map(([key, value]) => `  ${key}: ${JSON.stringify(value)},`);
  return [
    'import { castOf, type History, play, suite } from "func-conformance";',
    "",
    "const history: History = {",
    ...fields,
    "  steps: [",
    ...steps.map((step) => `    ${JSON.stringify(step)},`),
    "  ],",
    "};",
    "",
    'suite("explore")(',
    `  ${JSON.stringify(id)},`,
    `  { title: ${JSON.stringify(`This history passes the check "${part}"`)}, level: "must", ...castOf(history) },`,
    "  (fixtures) => play(fixtures, history),",
    ");",
  ].join("\n");
}
