import type { EnvironmentKind } from "../environments/environment.ts";
import { diagnose } from "../environments/index.ts";
import { defaultCacheDir } from "../environments/tools/index.ts";
import type { Env } from "../process/group.ts";
import { indent } from "../util/text.ts";

export async function doctor({ env: kind = "embedded" }: { env?: EnvironmentKind }, env: Env): Promise<number> {
  const findings = await diagnose(kind, env, defaultCacheDir(env));
  const width = Math.max(...findings.map(({ subject }) => subject.length));
  for (const { ok, subject, detail } of findings) {
    console.log(
      `${ok ? "ok     " : "MISSING"}  ${subject.padEnd(width)}  ${indent(detail, " ".repeat(width + 11)).trimStart()}`,
    );
  }
  const ready = findings.every(({ ok }) => ok);
  console.log(`\nThis machine ${ready ? "can" : "cannot yet"} run the ${kind} environment.`);
  return ready ? 0 : 3;
}
