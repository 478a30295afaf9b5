import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { funcCredentials } from "../../../credentials/consumers/func.ts";
import { ANONYMOUS } from "../../../credentials/credentials.ts";
import { isRecord, parseJson } from "../../../credentials/encoding.ts";
import { readDockerConfig } from "../../../credentials/reader.ts";
import { keysCovering } from "../../../credentials/scope.ts";
import { BUILD_KEY } from "../../../credentials/secret.ts";
import { RegistryError } from "../../../oci/errors.ts";
import type { Repository } from "../../../oci/reference.ts";
import { messageOf, UsageError } from "../../../util/errors.ts";
import type { Login } from "../../image/login.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { configHome } from "../global-config.ts";

export interface Candidate {
  login: Login;
  /** Where it was found, for messages. */
  source: string;
}

export class AllRefused extends Error {
  override name = "AllRefused";
}

export const NO_LOGIN: Candidate = { login: ANONYMOUS, source: "no credentials" };

/** The logins to push with, best first. One that was given explicitly is the only one: no saved login hides its fault. */
export async function* pushLogins(flags: Flags, image: Repository, context: Context): AsyncGenerator<Candidate> {
  const explicit = fromFlags(flags) ?? fromAuthFile(flags, image, context);
  if (explicit) return yield explicit;
  yield* savedLogins(image, context);
  yield NO_LOGIN;
}

/** Upstream's func reads only the `auth` of the host's entry, and goes on to other logins when one is refused. */
export async function* upstreamPushLogins(
  flags: Flags,
  image: Repository,
  context: Context,
): AsyncGenerator<Candidate> {
  const explicit = fromFlags(flags);
  if (explicit) yield explicit;
  const file = resolve(
    context.cwd,
    flags.text("registry-authfile") || join(configHome(context.env), "func", "auth.json"),
  );
  if (existsSync(file)) {
    const found = funcCredentials({ data: { [BUILD_KEY]: readFileSync(file, "base64") } }, image);
    if (found.outcome === "error") throw new UsageError(found.reason);
    if (found.outcome === "found") yield { login: found.credentials[0], source: "--registry-authfile" };
  }
  yield* savedLogins(image, context);
  yield NO_LOGIN;
}

/** The user's own logins for a repository, in upstream's order. A helper is run only once those before it have failed. */
export async function* savedLogins(image: Repository, context: Context): AsyncGenerator<Candidate> {
  const { env } = context;
  const files = [
    join(configHome(env), "func", "auth.json"),
    env.REGISTRY_AUTH_FILE,
    env.XDG_RUNTIME_DIR && join(env.XDG_RUNTIME_DIR, "containers", "auth.json"),
    join(configHome(env), "containers", "auth.json"),
    join(env.DOCKER_CONFIG || join(env.HOME ?? "/", ".docker"), "config.json"),
    env.DOCKER_CONFIG ? undefined : join(env.HOME ?? "/", ".dockercfg"),
  ];
  for (const file of files) {
    const content = file && existsSync(file) ? readFileSync(file) : undefined;
    if (!file || !content?.toString().trim()) continue;
    const reading = readDockerConfig(content, image, file);
    if (!reading.ok && reading.error !== "external-credential-store") throw new UsageError(reading.message);
    if (reading.ok && reading.credentials.kind !== "anonymous") yield { login: reading.credentials, source: file };
    const helper = helperFor(content, image);
    const login = helper && (await (await import("./helper.ts")).askHelper(helper, image.host, context));
    if (login) yield { login, source: `docker-credential-${helper}` };
  }
}

/** The result of `attempt` with the first candidate that the registry does not refuse. */
export async function withFirstAccepted<T>(
  candidates: AsyncIterable<Candidate>,
  attempt: (candidate: Candidate) => Promise<T>,
): Promise<T> {
  let refusal: RegistryError | undefined;
  const tried: string[] = [];
  for await (const candidate of candidates) {
    try {
      return await attempt(candidate);
    } catch (error) {
      if (!(error instanceof RegistryError) || error.kind !== "authorization") throw error;
      refusal ??= error;
      tried.push(describeLogin(candidate));
    }
  }
  throw new AllRefused(`${messageOf(refusal)}; tried ${tried.join(", then ")}`);
}

export function describeLogin({ login, source }: Candidate): string {
  if (login.kind === "anonymous") return source;
  return `${login.kind === "password" ? `the user "${login.username}"` : "a token"} from ${source}`;
}

function fromFlags(flags: Flags): Candidate | undefined {
  const [username, password, token] = ["username", "password", "token"].map((name) => flags.text(name));
  if (!username !== !password) throw new UsageError("--username and --password must be given together");
  if (username && password) return { login: { kind: "password", username, password }, source: "--username" };
  return token ? { login: { kind: "registry-token", token }, source: "--token" } : undefined;
}

// Operators copy a Secret into this file, so the credential helpers that it may name are never run.
function fromAuthFile(flags: Flags, image: Repository, { cwd }: Context): Candidate | undefined {
  const file = flags.text("registry-authfile");
  if (!file) return undefined;
  if (!existsSync(resolve(cwd, file))) throw new UsageError(`--registry-authfile: there is no file ${file}`);
  const reading = readDockerConfig(readFileSync(resolve(cwd, file)), image, "--registry-authfile");
  if (!reading.ok) throw new UsageError(reading.message);
  return reading.credentials.kind === "anonymous"
    ? undefined
    : { login: reading.credentials, source: "--registry-authfile" };
}

function helperFor(content: Buffer, image: Repository): string | undefined {
  const document = parseJson(content);
  if (!isRecord(document)) return undefined;
  const helpers = isRecord(document.credHelpers) ? document.credHelpers : {};
  const [key] = keysCovering(Object.keys(helpers), image);
  const name = key === undefined ? document.credsStore : helpers[key];
  return typeof name === "string" ? name : undefined;
}
