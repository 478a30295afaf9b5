import { join } from "node:path";
import type { Env } from "../process/group.ts";
import { Display, usesColour } from "../report/display.ts";
import { formatUpgrade } from "../report/upgrade/terminal.ts";
import { runUpgrade, type UpgradeOptions } from "../upgrade/upgrade.ts";
import { interruptSignal } from "./interrupt.ts";

const EXIT_CODES = { safe: 0, unsafe: 1, error: 3 };

export async function upgrade(options: UpgradeOptions, env: Env): Promise<number> {
  using interrupt = interruptSignal();
  using display = new Display(process.stderr, env);
  const command = ["npx", "func-conformance", ...process.argv.slice(2)];
  const answer = await runUpgrade(options, command, { env, display, signal: interrupt.signal });
  display.stop();
  display.line(`\nPage: ${join(options.reportDir, "upgrade.html")}`);
  console.log(`\n${formatUpgrade(answer, usesColour(process.stdout, env))}`);
  return EXIT_CODES[answer.verdict];
}
