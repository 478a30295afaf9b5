// The two places of this machine in which a run writes files and starts programs.
import { existsSync } from "node:fs";
import { access, chmod, constants, mkdtemp, readdir, realpath, rm, statfs, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { messageOf } from "../util/errors.ts";
import type { Finding } from "./environment.ts";

const MIB = 1024 * 1024;
/** etcd alone sets aside 128 MiB as it starts. */
const LEAST_MIB = 256;

/** No shell, sed script, PATH or `--volume` gives these characters a meaning. */
const PLAIN_PATH = /^[\w./-]+$/;
const SYSTEM_TEMP_DIRS = ["/tmp", "/var/tmp"];

/**
 * Where an environment keeps its files. Their paths reach upstream's scripts, which were written for a container's
 * and do not quote them all. So a temporary directory with a space or the like gives way to one of the system's.
 */
export async function workDirFor(tempDir: string, others = SYSTEM_TEMP_DIRS): Promise<string> {
  const own = await realpath(tempDir).catch(() => tempDir);
  if (PLAIN_PATH.test(own)) return own;
  for (const other of others) if (!(await tempDirFault(other))) return realpath(other);
  throw new Error(
    `${own} has characters at which upstream's scripts would split it, and ${others.join(" and ")} cannot take its ` +
      "place. Set TMPDIR to a path of letters, digits, dots, hyphens and underscores",
  );
}

export async function diagnoseWorkDir(tempDir: string): Promise<Finding> {
  const subject = "TMPDIR";
  try {
    const dir = await workDirFor(tempDir);
    const fault = await tempDirFault(dir);
    return { subject, ok: !fault, detail: fault ? `${dir} ${fault}. Set TMPDIR to another directory` : dir };
  } catch (error) {
    return { subject, ok: false, detail: messageOf(error) };
  }
}

/** Creates no cache where there is none yet. */
export async function diagnoseCache(cacheDir: string): Promise<Finding> {
  let nearest = cacheDir;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  const fault = (await writeFault(nearest)) ?? (nearest === cacheDir ? await foreignPart(cacheDir) : undefined);
  const detail = fault ? `${cacheDir} ${fault}. Set FUNC_CONFORMANCE_CACHE_DIR to another directory` : cacheDir;
  return { subject: "cache", ok: !fault, detail };
}

/** A run under sudo leaves such directories. */
async function foreignPart(cacheDir: string): Promise<string | undefined> {
  for (const entry of await readdir(cacheDir, { withFileTypes: true })) {
    if (!entry.isDirectory()) continue;
    const refused = await access(join(cacheDir, entry.name), constants.W_OK).catch(messageOf);
    if (refused) return `cannot be written to (${refused})`;
  }
  return undefined;
}

async function tempDirFault(dir: string): Promise<string | undefined> {
  const fault = await writeFault(dir);
  if (fault) return fault;
  const { bsize, blocks, bavail } = await statfs(dir);
  const free = Math.floor((bavail * bsize) / MIB);
  // A file system that keeps no count gives a total of zero.
  return blocks > 0 && free < LEAST_MIB ? `has ${free} MiB free, and a run needs ${LEAST_MIB} MiB` : undefined;
}

async function writeFault(dir: string): Promise<string | undefined> {
  let probe: string | undefined;
  try {
    probe = await mkdtemp(join(dir, "probe-"));
    const script = join(probe, "script");
    // The umask has a finding of its own.
    await chmod(probe, 0o700);
    await writeFile(script, "#!/bin/sh\n");
    await chmod(script, 0o700);
    const mayRun = await access(script, constants.X_OK).then(
      () => true,
      () => false,
    );
    return mayRun ? undefined : "is mounted noexec, and a run starts programs from there";
  } catch (error) {
    return `cannot be written to (${messageOf(error)})`;
  } finally {
    if (probe) await rm(probe, { recursive: true, force: true });
  }
}
