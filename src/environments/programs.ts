// The machine's own git and ssh, which the git server, the stand-ins and the subjects all run.
import { existsSync } from "node:fs";
import { join } from "node:path";
import coerce from "semver/functions/coerce.js";
import gte from "semver/functions/gte.js";
import { type Env, runProcess } from "../process/group.ts";
import type { Finding } from "./environment.ts";
import { findOnPath } from "./tools/executables.ts";

/** For `git init --initial-branch`. */
const LEAST_GIT = "2.28";
/** For SSH_ASKPASS_REQUIRE. */
const LEAST_SSH = "8.4";
/** Some systems package them apart from git. */
const GIT_HELPERS = ["git-http-backend", "git-remote-http"];

interface Answer {
  version?: string;
  fault?: string;
}

export async function diagnoseGit(env: Env): Promise<Finding> {
  const { version = "", fault } = await ask("git", "--version", LEAST_GIT, env);
  if (fault) return { subject: "git", ok: false, detail: fault };
  const { stdout } = await runProcess("git", ["--exec-path"], { env: { PATH: env.PATH } });
  const missing = GIT_HELPERS.find((helper) => !existsSync(join(stdout.trim(), helper)));
  const detail = missing ? `${version} lacks ${missing}; install the package that has it` : version;
  return { subject: "git", ok: !missing, detail };
}

export async function diagnoseSsh(env: Env): Promise<Finding> {
  const { version = "", fault } = await askSsh(env);
  return { subject: "ssh", ok: true, detail: fault ? `scenarios that need it are skipped: ${fault}` : version };
}

/** ssh does not even tell its version to a user whom /etc/passwd lacks. */
export function askSsh(env: Env): Promise<Answer> {
  return ask("ssh", "-V", LEAST_SSH, env);
}

async function ask(name: string, flag: string, least: string, env: Env): Promise<Answer> {
  const file = findOnPath(name, env);
  if (!file) return { fault: `${name} is not on PATH; install it with your system's package manager` };
  const { code, stdout, stderr } = await runProcess(file, [flag], { env: { PATH: env.PATH } });
  const [version = ""] = (stdout || stderr).trim().split("\n");
  if (code !== 0) return { fault: `this machine's ${name} does not run: ${version || `it exits with ${code}`}` };
  const found = coerce(version);
  return !found || gte(found, `${least}.0`) ? { version } : { fault: `${version} is older than ${name} ${least}` };
}
