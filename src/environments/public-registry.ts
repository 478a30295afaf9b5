import { readFile } from "node:fs/promises";
import { RegistryClient } from "../oci/client.ts";
import type { Credentials } from "../oci/session.ts";
import { type Env, runProcess } from "../process/group.ts";
import { imageMirror } from "./settings.ts";
import { withDeadline } from "./steps.ts";

interface Options {
  /** Without it, requests are anonymous. */
  crane?: string | undefined;
  env: Env;
  signal: AbortSignal;
}

const LOGIN_SECONDS = 60;

/** A client for registries that are not the run's, with the user's logins, certificates, proxy and mirror. */
export async function publicClient({ crane, env, signal }: Options): Promise<RegistryClient> {
  const mirror = imageMirror(env);
  return new RegistryClient({
    credentials: ({ host }) => (crane ? userLogin(host, crane, { env, signal }) : undefined),
    insecure: (host) => mirror?.protocol === "http:" && host === mirror.host,
    ca: env.SSL_CERT_FILE ? await readFile(env.SSL_CERT_FILE, "utf8") : undefined,
    env,
    signal,
  });
}

/** What `docker login` or `podman login` left for a host. crane reads their files, and asks their credential helpers. */
async function userLogin(host: string, crane: string, { env, signal }: Options): Promise<Credentials | undefined> {
  const { code, stdout } = await withDeadline(
    LOGIN_SECONDS,
    () => `your docker credential helper does not answer for ${host}`,
    signal,
    (signal) => runProcess(crane, ["auth", "get", host], { env, signal }),
  );
  const { Username: username, Secret: secret } = code === 0 ? JSON.parse(stdout) : ({} as Record<string, string>);
  if (!username || !secret) return undefined;
  return username === "<token>" ? { identityToken: secret } : { username, password: secret };
}
