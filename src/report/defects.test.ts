import { expect, test } from "vitest";
import { attempt, failed, miss, record, reportCommand, withChecks } from "../../test/support/sample-run.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { judge } from "../verdict/judge.ts";
import type { Attempt } from "../verdict/results.ts";
import { listedDefects } from "./defect-list.ts";
import { summaryOf } from "./github.ts";
import { renderHtml } from "./html.ts";
import { issueOfDefect } from "./issue.ts";
import { writeReports } from "./store.ts";
import { formatVerdict } from "./terminal.ts";

const ID = "opaque-registry-secret";
const opaque = listedDefects().find(({ id }) => id === ID);
const sign = opaque?.shows.find((each) => "check" in each);
if (!opaque || !sign) throw new Error(`${ID} is not listed with a check`);

const shown = withChecks(sign.scenario, miss(sign.check, sign.signature), miss("other", "a | b", { harm: "cosmetic" }));
const upstream = (...attempts: Attempt[]) => judge(record(attempts, { named: ["cli", "operator", "operatorCli"] }));

test("`report defects` lists them with the new one first, as text and as JSON", async () => {
  const dir = await scratchDir();
  await writeReports(upstream(shown), dir);
  const scenarios = [sign.scenario];
  expect(JSON.parse((await reportCommand(["defects", dir, "--json"])).printed)).toMatchObject([
    { title: `${sign.scenario} "other": a | b`, harm: "cosmetic", subject: "cli", known: false, scenarios },
    { id: ID, title: opaque.title, harm: "outage", subject: "cli", known: true, scenarios },
  ]);
  expect((await reportCommand(["defects", dir])).printed).toMatch(
    new RegExp(`^── 2 defects: 1 new, 1 known.\n  cosmetic +CLI +new-\\w{8} .*\n  outage +CLI +${ID} `),
  );
  await expect(reportCommand(["issue", dir])).rejects.toThrow("name either a defect");
  await expect(reportCommand(["issue", dir, ID, "--scenario", "a"])).rejects.toThrow("name either a defect");
});

test("every format opens with the defects, before any scenario", async () => {
  const report = upstream(shown);
  for (const text of [
    formatVerdict(report),
    summaryOf(report),
    (await renderHtml(report)).split("<header>")[1] ?? "",
  ]) {
    expect(text.split(`${sign.scenario} holds`)[0]).toMatch(new RegExp(`2 defects: 1 new.*new-.*${ID}`, "s"));
  }
  expect(summaryOf(report)).toContain('"other": a \\| b` | 1 |');
});

test("a defect's bug report has its place and cure, and not the scenario's other failure", () => {
  const issue = issueOfDefect(upstream(shown), ID);
  expect(issue).toMatch(/^# The registry Secret.*- Where: knative\/func, pkg\/k8s\/secrets.go.*- Cure: .*## Seen/s);
  expect(issue).toContain(sign.signature);
  expect(issue).not.toContain("a | b");
  expect(() => issueOfDefect(upstream(shown), "other")).toThrow(new RegExp(`no defect other showed.*${ID}`));
});

test("the terminal tells few failures in full, and fits a hundred on two screens", () => {
  const cause = (n: number) => `cause ${n}\n${"detail\n".repeat(20)}end ${n}`;
  const failures = Array.from({ length: 100 }, (_, n) => failed(`s${n}`, cause(n)));
  expect(formatVerdict(upstream(...failures.slice(0, 10))).match(/│ end \d/g)).toHaveLength(10);

  const skips = failures.map((_, n) => attempt(`k${n}`, { status: "skipped", reason: `needs ${n}` }));
  const errors = failures.map((_, n) => attempt(`e${n}`, { status: "error", reason: cause(n) }));
  const text = formatVerdict(upstream(...failures, ...skips, ...errors), { reportDir: "out" });
  expect(text.split("\n").length).toBeLessThanOrEqual(100);
  expect(text).toMatch(/^── 100 defects.*\n {2}and 40 more\n.*e0: cause 0.*report defects out\n.*100 failed/s);
});

test("a long run's few new defects are told in full", () => {
  const same = Array.from({ length: 30 }, (_, n) => withChecks(`s${n}`, miss("main", "no\nwhy", { quote: "no" })));
  expect(formatVerdict(upstream(...same)).match(/│ why/g)).toHaveLength(1);
});
