import { once } from "node:events";
import { DaemonClient } from "../daemon/client.ts";
import type { DaemonStatus } from "../daemon/protocol.ts";
import { type DaemonRecord, keptEnvironments } from "../daemon/records.ts";
import { defaultCacheDir } from "../environments/tools/index.ts";
import type { Env } from "../process/group.ts";
import { shellQuote } from "../process/shell.ts";
import { Display } from "../report/display.ts";
import { findTarget, howToRemove, type TargetOptions } from "../run/target.ts";
import { UsageError } from "../util/errors.ts";
import { interruptSignal } from "./interrupt.ts";

export interface EnvOptions extends TargetOptions {
  json?: boolean;
}

export async function up(options: EnvOptions, env: Env): Promise<number> {
  const target = await findTarget({ ...options, keep: true }, env);
  using interrupt = interruptSignal();
  const interrupted = once(interrupt.signal, "abort").then(() => Promise.reject(interrupt.signal.reason));
  interrupted.catch(() => {});
  using display = new Display(process.stderr, env);
  await using attachment = await target.attach();
  attachment.daemon.listen((notice) => notice.type === "progress" && display.step(notice.title, notice.state));

  const current = await Promise.race([attachment.daemon.call("status"), interrupted]);
  if (current.failure) throw new Error(`${current.failure}\n${howToRemove(target)}`);
  display.line(`The ${target.kind} environment "${target.name}" is up. ${howToRemove(target)}`);
  const exports = Object.entries(current.exports).map(([name, value]) => `export ${name}=${shellQuote(value)}`);
  console.log(options.json ? describe(current) : exports.join("\n"));
  return 0;
}

export async function status(options: EnvOptions, env: Env): Promise<number> {
  const record = await findKept(options, env);
  if (!record) {
    console.log(options.json ? JSON.stringify({ running: false }) : `No environment${named(options)} is up.`);
    return 3;
  }
  using daemon = await DaemonClient.connect(record);
  const current = await daemon.call("status");
  const { kind, name, versions, standIns } = current.environment;
  const rows = [
    ...Object.entries(versions),
    ...(standIns.length > 0 ? [["stood in for", standIns.join(", ")]] : []),
    ...Object.entries(current.exports).filter(([variable]) => variable !== "PATH"),
  ];
  const headline = `The ${kind} environment "${name}" ${current.failure ? `is broken: ${current.failure}` : "is up."}`;
  const table = rows.map(([label = "", value]) => `  ${label.padEnd(24)} ${value}`);
  console.log(options.json ? describe(current) : [headline, ...table].join("\n"));
  return current.failure ? 3 : 0;
}

export async function down(options: EnvOptions, env: Env): Promise<number> {
  const record = await findKept(options, env);
  if (record) {
    using display = new Display(process.stderr, env);
    using daemon = await DaemonClient.connect(record);
    daemon.listen((notice) => notice.type === "progress" && display.step(notice.title, notice.state));
    await daemon.call("shutDown");
  }
  const text = record
    ? `Removed the ${record.kind} environment "${record.name}".`
    : `No environment${named(options)} is up.`;
  console.log(options.json ? JSON.stringify({ running: false, removed: record !== undefined }) : text);
  return 0;
}

/** The environment with that name, or else the only one of that kind. */
async function findKept({ name, env: kind }: EnvOptions, env: Env): Promise<DaemonRecord | undefined> {
  const candidates = (await keptEnvironments(defaultCacheDir(env))).filter(
    (record) => kind === undefined || record.kind === kind,
  );
  if (name !== undefined) return candidates.find((record) => record.name === name);
  // One that was given a name is only ever addressed by it.
  const unnamed = candidates.filter((record) => record.name === record.kind);
  if (unnamed.length === 1 || candidates.length === 0) return unnamed[0];
  throw new UsageError(`say which environment with --name: ${candidates.map((record) => record.name).join(", ")}`);
}

const named = ({ name }: EnvOptions): string => (name === undefined ? "" : ` named "${name}"`);

function describe({
  environment: { name, kind, versions, standIns, features },
  exports,
  failure,
}: DaemonStatus): string {
  return JSON.stringify({ running: true, name, kind, versions, standIns, features, failure, env: exports }, null, 2);
}
