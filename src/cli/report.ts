import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { allSubjectFeatures } from "../contract/features.ts";
import { type Profile, profiles } from "../contract/requirement.ts";
import type { Env } from "../process/group.ts";
import { UsageError } from "../util/errors.ts";
import type { Level } from "../verdict/results.ts";
import type { StoredRecord } from "../verdict/schema.ts";

interface MergeOptions {
  reportDir: string;
  baseline?: string;
  writeBaseline?: string;
  level?: Level;
  profile?: Profile;
  require?: string[];
}

export function addReportCommands(program: Command, env: Env): void {
  const report = program.command("report").description("work with the reports of finished runs");

  report
    .command("merge")
    .description("join the shards of a run, or runs of different suites, and exit with the verdict on the whole")
    .argument("<dir...>", "the --report-dir of each shard or run")
    .requiredOption("--report-dir <dir>", "where to write the joined reports (required)")
    .option("--baseline <file>", "judge by these known failures instead of the shards' own")
    .option("--write-baseline <file>", "list the failures of all shards as known")
    .addOption(
      new Option("--level <level>", "gate on this level instead of the shards' own").choices(["must", "should"]),
    )
    .addOption(new Option("--profile <profile>", "gate on this profile instead of the shards' own").choices(profiles))
    .option("--require <feature>", "also fail if the subjects lack this feature; repeatable", addFeature)
    .action((dirs: string[], options: MergeOptions) => merge(dirs, options, env));

  report
    .command("defects")
    .description("list the defects that a run showed: new ones first, then by harm")
    .argument("<dir>", "the --report-dir of a run or a merge")
    .option("--json", "print them as JSON")
    .action((dir: string, { json }: { json?: boolean }) => listDefects(dir, json === true, env));

  report
    .command("issue")
    .description("print a defect, or one scenario's failure, as a bug report in Markdown")
    .argument("<dir>", "the --report-dir of a run or a merge")
    .argument("[defect]", "a defect's id, as `report defects` gives it")
    .option("--scenario <id>", "instead, the scenario that failed or the invariant that was violated")
    .action(async (dir: string, defect: string | undefined, { scenario }: { scenario?: string }) => {
      const id = defect ?? scenario;
      if (id === undefined || (defect !== undefined && scenario !== undefined)) {
        throw new UsageError("name either a defect, as `report defects` lists them, or a scenario with --scenario");
      }
      const [{ readResults }, { issuesOf, issueOfDefect }] = await Promise.all([
        import("../report/store.ts"),
        import("../report/issue.ts"),
      ]);
      process.stdout.write((defect === undefined ? issuesOf : issueOfDefect)(await readResults(dir), id));
    });

  report
    .command("compare")
    .description(
      "say which checks broke, were fixed and stopped running between two runs, and exit with 1 for a regression",
    )
    .argument("<old-dir>", "the --report-dir of the earlier run")
    .argument("<new-dir>", "the --report-dir of the later run")
    .action(async (oldDir: string, newDir: string) => {
      const [{ readResults }, { compare }, { describeComparison, formatComparison }] = await Promise.all([
        import("../report/store.ts"),
        import("../verdict/compare.ts"),
        import("../report/comparison.ts"),
      ]);
      const [before, after] = [await readResults(oldDir), await readResults(newDir)];
      const comparison = compare(before, after);
      console.log(formatComparison(describeComparison(comparison, before, after)));
      process.exitCode = comparison.regressed ? 1 : 0;
    });

  report
    .command("github")
    .description("show a report in a GitHub Actions job, as annotations, a summary and step outputs")
    .argument("<dir>", "the --report-dir of a run, a merge or a review")
    .option("--base <dir>", "add a comparison with this earlier report")
    .action(async (dir: string, { base }: { base?: string }) => {
      if (base === undefined && existsSync(join(dir, "review.json")))
        return await (await import("../report/review/github.ts")).publishReview(dir, env);
      const [{ readResults }, github] = await Promise.all([
        import("../report/store.ts"),
        import("../report/github.ts"),
      ]);
      const report = await readResults(dir);
      // First, so that a base that cannot be read does not cost the run its summary.
      await github.publishToGitHub(report, dir, env);
      if (base !== undefined) await github.publishComparison(await readResults(base), report, env);
    });
}

function addFeature(feature: string, earlier: string[] = []): string[] {
  if (allSubjectFeatures.some((known) => known === feature)) return [...earlier, feature];
  throw new InvalidArgumentError(`The features are ${allSubjectFeatures.join(", ")}.`);
}

async function listDefects(reportDir: string, json: boolean, env: Env): Promise<void> {
  const [{ readResults }, { defectsIn }, { defectsAsData }, { formatDefects }, { usesColour }] = await Promise.all([
    import("../report/store.ts"),
    import("../report/defect-list.ts"),
    import("../report/defects.ts"),
    import("../report/terminal.ts"),
    import("../report/display.ts"),
  ]);
  const report = await readResults(reportDir);
  if (json) console.log(JSON.stringify(defectsAsData(defectsIn(report)), null, 2));
  else console.log(formatDefects(report, { colour: usesColour(process.stdout, env), reportDir }));
}

async function merge(dirs: string[], options: MergeOptions, env: Env): Promise<void> {
  const { exitCodeOf } = await import("../verdict/judge.ts");
  const { formatVerdict } = await import("../report/terminal.ts");
  const { readBaseline, writeBaseline } = await import("../report/baseline-file.ts");
  const { claimReportDir } = await import("../report/claim.ts");
  const [{ readReport, writeReports }, { mergeShards }] = await Promise.all([
    import("../report/store.ts"),
    import("../verdict/merge.ts"),
  ]);
  const { usesColour } = await import("../report/display.ts");
  const { level, profile, reportDir } = options;

  await using _claim = await claimReportDir(reportDir, { reads: dirs });
  const baseline = options.baseline === undefined ? undefined : await readBaseline(options.baseline);
  const shards = await Promise.all(dirs.map(async (dir) => ({ dir, report: await readReport(dir) })));
  const merged = mergeShards(shards, { baseline, level, profile, require: options.require });
  async function* records(): AsyncGenerator<StoredRecord> {
    for (const { report } of shards) yield* report.records;
  }
  const [{ mergeCoverage }, { readCoverage, writeCoverage }] = await Promise.all([
    import("../coverage/coverage.ts"),
    import("../coverage/store.ts"),
  ]);
  const coverage = mergeCoverage((await Promise.all(dirs.map(readCoverage))).filter((part) => part !== undefined));
  if (coverage) console.error((await writeCoverage(coverage, reportDir)).join("\n"));
  await writeReports({ ...merged, records: records() }, reportDir);
  console.log(formatVerdict(merged, { colour: usesColour(process.stdout, env), reportDir }));
  if (options.writeBaseline !== undefined) await writeBaseline(options.writeBaseline, merged, merged.baseline);
  process.exitCode = exitCodeOf(merged);
}
