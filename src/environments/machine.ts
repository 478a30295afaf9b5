// What every environment needs of the machine. Without it, any subject would fail through no fault of its own.
import { lookup } from "node:dns/promises";
import { type Env, runOrThrow } from "../process/group.ts";
import { messageOf } from "../util/errors.ts";
import { diagnoseCache, diagnoseWorkDir } from "./directories.ts";
import type { Finding } from "./environment.ts";
import { diagnoseGit, diagnoseSsh } from "./programs.ts";

const LEAST_FILES = 1024;

export async function diagnoseMachine(env: Env, tempDir: string, cacheDir: string): Promise<Finding[]> {
  return (await Promise.all([essentials(env, tempDir), diagnoseCache(cacheDir), diagnoseSsh(env)])).flat();
}

/** Leaves out the cache, whose writers name it themselves. */
export async function requireFitMachine(env: Env, tempDir: string): Promise<void> {
  const faults = (await essentials(env, tempDir)).filter(({ ok }) => !ok);
  if (faults.length > 0) throw new Error(faults.map(({ subject, detail }) => `${subject}: ${detail}`).join("\n"));
}

function essentials(env: Env, tempDir: string): Promise<Finding[]> {
  return Promise.all([
    diagnoseGit(env),
    diagnoseWorkDir(tempDir),
    diagnoseFileLimit(),
    diagnoseUmask(),
    diagnoseLocalhost(),
  ]);
}

// Node has raised its own limit as far as it may, and children inherit that.
async function diagnoseFileLimit(): Promise<Finding> {
  const subject = "open files";
  const limit = await askShell("ulimit -n");
  if (limit === "unlimited" || Number(limit) >= LEAST_FILES) return { subject, ok: true, detail: `up to ${limit}` };
  const detail = `a process may open only ${limit} files, and a run needs ${LEAST_FILES}. Raise ulimit -n`;
  return { subject, ok: false, detail };
}

async function diagnoseUmask(): Promise<Finding> {
  const mask = await askShell("umask");
  const ok = (Number.parseInt(mask, 8) & 0o700) === 0;
  return { subject: "umask", ok, detail: ok ? mask : `${mask} keeps you out of your own new files. Run umask 077` };
}

/** The registry and the git server go by that name. */
async function diagnoseLocalhost(): Promise<Finding> {
  const subject = "localhost";
  const fix = 'Add "127.0.0.1 localhost" to /etc/hosts';
  try {
    const { address } = await lookup(subject, { family: 4 });
    const ok = address === "127.0.0.1";
    return { subject, ok, detail: ok ? address : `leads to ${address}. ${fix}` };
  } catch (error) {
    return { subject, ok: false, detail: `${messageOf(error)}. ${fix}` };
  }
}

async function askShell(command: string): Promise<string> {
  return (await runOrThrow("/bin/sh", ["-c", command], { env: {} })).trim();
}
