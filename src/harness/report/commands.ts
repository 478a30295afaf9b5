import { type Command, Option } from "commander";
import type { Env } from "../../process/group.ts";
import type { Level } from "../results.ts";

interface MergeOptions {
  reportDir: string;
  baseline?: string;
  writeBaseline?: string;
  level?: Level;
}

export function addReportCommands(program: Command, env: Env): void {
  const report = program.command("report").description("Work with the reports of finished runs");

  report
    .command("merge")
    .description("Join the reports of all shards of a run, and exit with the verdict on the whole")
    .argument("<dir...>", "the --report-dir of each shard")
    .requiredOption("--report-dir <dir>", "where to write the joined reports")
    .option("--baseline <file>", "judge by these known failures instead of the shards' own")
    .option("--write-baseline <file>", "list the failures of all shards as known")
    .addOption(
      new Option("--level <level>", "gate on this level instead of the shards' own").choices(["must", "should"]),
    )
    .action((dirs: string[], options: MergeOptions) => merge(dirs, options, env));

  report
    .command("issue")
    .description("Print a failure as a bug report in Markdown")
    .argument("<dir>", "the --report-dir of a run or a merge")
    .requiredOption("--scenario <id>", "the scenario that failed, or the invariant that was violated")
    .action(async (dir: string, { scenario }: { scenario: string }) => {
      const [{ readResults }, { issueOf }] = await Promise.all([import("./store.ts"), import("./issue.ts")]);
      process.stdout.write(issueOf(await readResults(dir), scenario));
    });

  report
    .command("github")
    .description("Show a report in a GitHub Actions job, as annotations, a summary and step outputs")
    .argument("<dir>", "the --report-dir of a run or a merge")
    .action(async (dir: string) => {
      const [{ readResults }, { publishToGitHub }] = await Promise.all([import("./store.ts"), import("./github.ts")]);
      await publishToGitHub(await readResults(dir), env);
    });
}

async function merge(dirs: string[], options: MergeOptions, env: Env): Promise<void> {
  const { exitCodeOf, formatVerdict, readBaseline, writeBaseline, writeReports } = await import("./index.ts");
  const [{ readReport }, { mergeShards }] = await Promise.all([import("./store.ts"), import("./merge.ts")]);
  const { usesColour } = await import("../display.ts");

  const baseline = options.baseline === undefined ? undefined : await readBaseline(options.baseline);
  const shards = await Promise.all(dirs.map(async (dir) => ({ dir, report: await readReport(dir) })));
  const merged = mergeShards(shards, { baseline, level: options.level });
  await writeReports(merged, options.reportDir);
  console.log(formatVerdict(merged, { colour: usesColour(process.stdout, env), reportDir: options.reportDir }));
  if (options.writeBaseline !== undefined) await writeBaseline(options.writeBaseline, merged, merged.baseline);
  process.exitCode = exitCodeOf(merged);
}
