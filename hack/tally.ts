import { argv, fs } from "zx";
import { isSound } from "../src/mutants/null-subjects.ts";
import { isKilled, type Scores } from "../src/mutants/scores.ts";
import { packagePath } from "../src/util/package-root.ts";
import type { Results } from "../src/verdict/schema.ts";

// Prints CI's last line from the result files. The arguments name the make targets that failed.

const read = <T>(name: string): T | undefined => {
  const file = packagePath("results", name);
  return fs.existsSync(file) ? fs.readJsonSync(file) : undefined;
};
const count = <T>(items: T[] | undefined, test: (item: T) => boolean): number => items?.filter(test).length ?? 0;

const unit = read<{ numPassedTests: number; numFailedTests: number }>("unit.json");
const { scenarios, invariants } = read<Results>("e2e/report.json") ?? {};
const { mutants, nullSubjects } = read<Scores>("mutants/mutants.json") ?? {};

const targets = {
  lint: { passed: 0, failed: 0 },
  test: { passed: unit?.numPassedTests ?? 0, failed: unit?.numFailedTests ?? 0 },
  "test-e2e": {
    passed: count(scenarios, ({ status }) => status === "passed"),
    failed:
      count(scenarios, ({ status }) => status === "failed" || status === "error") +
      count(invariants, ({ status }) => status === "failed"),
  },
  mutants: {
    passed: count(mutants, isKilled) + count(nullSubjects, isSound),
    failed: count(mutants, (one) => !isKilled(one)) + count(nullSubjects, (one) => !isSound(one)),
  },
};

let [passed, failed] = [0, 0];
for (const [name, counts] of Object.entries(targets)) {
  passed += counts.passed;
  // A target can fail with no test failing, as lint does.
  failed += Math.max(counts.failed, argv._.includes(name) ? 1 : 0);
}
if (argv._.length > 0) console.log(`Failed targets: ${argv._.join(", ")}`);
console.log(`${passed} passed, ${failed} failed`);
