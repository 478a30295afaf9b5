import { join } from "node:path";
import { writeCoverage } from "../coverage/store.ts";
import { writeBaseline } from "../report/baseline-file.ts";
import { usesColour } from "../report/display.ts";
import { writeReports } from "../report/store.ts";
import { formatVerdict } from "../report/terminal.ts";
import { exitCodeOf, judge } from "../verdict/judge.ts";
import type { Report } from "../verdict/schema.ts";
import type { Executed } from "./execute.ts";
import { reportDirOf } from "./options.ts";
import type { Plan } from "./plan.ts";
import { howToRemove } from "./target.ts";

/** Judges what happened, and writes the reports. */
export async function conclude({ gate, options, display }: Plan, record: Executed): Promise<Report> {
  const report = judge(record, gate);
  if (record.coverage) display.line(`\n${(await writeCoverage(record.coverage, reportDirOf(options))).join("\n")}`);
  await writeReports(report, reportDirOf(options));
  return report;
}

/** Concludes a command's only run, prints its verdict, and resolves with the exit code. */
export async function announce(plan: Plan, record: Executed): Promise<number> {
  const { options, gate, target, display, env } = plan;
  const reportDir = reportDirOf(options);
  const report = await conclude(plan, record);
  display.stop();
  display.line(`\nReport: ${join(reportDir, "report.html")}`);
  if (options.keep && !record.error) display.line(`The environment is still up. ${howToRemove(target)}`);
  console.log(`\n${formatVerdict(report, { colour: usesColour(process.stdout, env), reportDir })}`);
  if (options.writeBaseline !== undefined) await writeBaseline(options.writeBaseline, report, gate.baseline);
  return exitCodeOf(report);
}
