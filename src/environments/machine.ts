// What every environment needs of the machine. Without it, any subject would fail through no fault of its own.
import { mkdtemp, rm, statfs, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { runOrThrow } from "../process/group.ts";
import { messageOf } from "../util/errors.ts";
import type { Finding } from "./environment.ts";
import { isExecutable } from "./tools/executables.ts";

const MIB = 1024 * 1024;
/** etcd alone sets aside 128 MiB as it starts. */
const LEAST_MIB = 256;
const LEAST_FILES = 1024;

export async function diagnoseMachine(tempDir: string): Promise<Finding[]> {
  return [await diagnoseTempDir(tempDir), await diagnoseFileLimit()];
}

export async function requireFitMachine(tempDir: string): Promise<void> {
  const faults = (await diagnoseMachine(tempDir)).filter(({ ok }) => !ok);
  if (faults.length > 0) throw new Error(faults.map(({ detail }) => detail).join("\n"));
}

async function diagnoseTempDir(dir: string): Promise<Finding> {
  const unfit = (fault: string): Finding => ({
    subject: "TMPDIR",
    ok: false,
    detail: `${dir} ${fault}. Set TMPDIR to another directory`,
  });
  let probe: string | undefined;
  try {
    const { bsize, blocks, bavail } = await statfs(dir);
    const free = Math.floor((bavail * bsize) / MIB);
    // A file system that keeps no count gives a total of zero.
    if (blocks > 0 && free < LEAST_MIB) return unfit(`has ${free} MiB free, and a run needs ${LEAST_MIB} MiB`);
    probe = await mkdtemp(join(dir, "probe-"));
    const script = join(probe, "script");
    await writeFile(script, "#!/bin/sh\n", { mode: 0o700 });
    if (!isExecutable(script)) return unfit("is mounted noexec, and a run starts programs from there");
    return { subject: "TMPDIR", ok: true, detail: `${dir}, ${free} MiB free` };
  } catch (error) {
    return unfit(`cannot be written to (${messageOf(error)})`);
  } finally {
    if (probe) await rm(probe, { recursive: true, force: true });
  }
}

// Node has raised its own limit as far as it may, and children inherit that.
async function diagnoseFileLimit(): Promise<Finding> {
  const subject = "open files";
  const limit = (await runOrThrow("/bin/sh", ["-c", "ulimit -n"], { env: {} })).trim();
  if (limit === "unlimited" || Number(limit) >= LEAST_FILES) return { subject, ok: true, detail: `up to ${limit}` };
  const detail = `a process may open only ${limit} files, and a run needs ${LEAST_FILES}. Raise ulimit -n`;
  return { subject, ok: false, detail };
}
