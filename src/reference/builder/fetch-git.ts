import { existsSync, readFileSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { checkout, GIT_SECRET_KEYS, type GitCredentials, gitCredentials, subdirectory } from "../git/index.ts";
import { stageSource } from "../image/stage.ts";
import { type Step, trustedCertificates } from "./step.ts";

/** Stages the function's directory at exactly the requested commit. */
export async function fetchGit(step: Step): Promise<void> {
  const { request, paths } = step;
  const clone = join(paths.workspace, "checkout");
  const ca = trustedCertificates(step);
  const bundle = join(paths.workspace, "ca-bundle.crt");
  if (ca) await writeFile(bundle, [...rootCertificates, ca].join("\n"));
  const env = ca ? { ...step.env, GIT_SSL_CAINFO: bundle } : step.env;

  await checkout(
    { url: request.gitRepository, credentials: mountedCredentials(step), pin: { key: request.gitHostKey }, env },
    request.gitRevision,
    clone,
  );
  await stageSource(await subdirectory(clone, request.contextDir), step.dir);
  await rm(clone, { recursive: true });
  console.log(`Checked out ${request.gitRevision} of ${request.gitRepository}`);
}

function mountedCredentials({ paths, request }: Step): GitCredentials | undefined {
  if (!paths.gitSecret) return undefined;
  const present = GIT_SECRET_KEYS.filter((key) => existsSync(join(paths.gitSecret, key)));
  const data = Object.fromEntries(present.map((key) => [key, readFileSync(join(paths.gitSecret, key), "base64")]));
  return gitCredentials({ metadata: { name: "--git-secret" }, data }, request.gitRepository);
}
