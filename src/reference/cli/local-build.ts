import { lstat } from "node:fs/promises";
import { join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { readImage } from "../../oci/images.ts";
import { parseImageReference } from "../../oci/reference.ts";
import type { FuncYaml } from "../func-yaml/index.ts";
import { refuseAbsentContent } from "../image/absent-content.ts";
import { pushFunctionImage } from "../image/assemble.ts";
import { readOptional } from "../image/files.ts";
import { type InstallSettings, installDependencies } from "../image/install.ts";
import { clientFor } from "../image/login.ts";
import { shippedMiddleware } from "../image/middleware.ts";
import { parsePlatform } from "../image/platform.ts";
import { launchOf, needsNpm, readPackageJson } from "../image/project.ts";
import { stageSource } from "../image/stage.ts";
import type { Context } from "./context.ts";
import type { Flags } from "./flags.ts";
import type { LocalFunction } from "./local-function.ts";
import { ignoredByGit } from "./local-git.ts";
import { type Candidate, describeLogin, NO_LOGIN, savedLogins, withFirstAccepted } from "./registry/logins.ts";
import type { PushAccess } from "./registry/push-access.ts";
import { localValue } from "./variables.ts";

const DEFAULT_BASE_IMAGE = "docker.io/library/node:20-bookworm-slim";

/** A function that is ready to become an image. */
export interface Built {
  dir: string;
  commit: string | undefined;
}

export function chosenBaseOf(flags: Flags, { build }: FuncYaml): string | undefined {
  return flags.text("base-image") || build.baseImage;
}

export function usualBaseImage({ env }: Context): string {
  return env.FUNC_REF_BASE_IMAGE || DEFAULT_BASE_IMAGE;
}

export function baseImageOf(flags: Flags, config: FuncYaml, context: Context): string {
  return chosenBaseOf(flags, config) || usualBaseImage(context);
}

export async function installSettingsOf({ dir, config }: LocalFunction, context: Context): Promise<InstallSettings> {
  const { env, say } = context;
  const variables = config.build.buildEnvs.map(({ name = "", value = "" }) => [name, localValue(name, value, env)]);
  // Its text goes to the cluster, so it may not stand for some other file of this machine.
  const npmrc = join(dir, ".npmrc");
  const linked = (await lstat(npmrc).catch(() => undefined))?.isSymbolicLink();
  if (linked) say("Warning: .npmrc is a symbolic link, and is not read");
  return { env: Object.fromEntries(variables), npmrc: linked ? "" : await readOptional(npmrc) };
}

/** Stages the source in `into`, and installs and compiles it there. The function's own directory is only read. */
export async function buildLocally(flags: Flags, local: LocalFunction, into: string, context: Context): Promise<void> {
  context.say("Building function image");
  await refuseAbsentContent(local.dir, context);
  await stageSource(local.dir, into, await ignoredByGit(local.dir, context));
  if (needsNpm(await readPackageJson(into))) {
    context.say("Installing dependencies with npm");
    const { FUNC_PASSWORD: _, FUNC_TOKEN: __, ...env } = context.env;
    const onOutput = flags.boolean("verbose") ? (text: string) => context.say(text.trimEnd()) : undefined;
    await installDependencies(into, await installSettingsOf(local, context), { env, signal: context.signal, onOutput });
  }
  await launchOf(into);
}

/** Pushes a built function, and returns `repository@digest`. */
export async function pushBuilt(
  flags: Flags,
  { config, built, name, access }: { config: FuncYaml; built: Built; name: string; access: PushAccess },
  context: Context,
): Promise<string> {
  await using clients = new AsyncDisposableStack();
  const baseName = parseImageReference(baseImageOf(flags, config, context));
  async function* baseLogins(): AsyncGenerator<Candidate> {
    yield NO_LOGIN;
    yield* savedLogins(baseName, context);
    if (baseName.host === parseImageReference(name).host && access.login.kind !== "anonymous") yield access;
  }
  const base = await withFirstAccepted(baseLogins(), ({ login }) =>
    readImage(
      clients.use(clientFor(baseName, login, access.connection)),
      baseName,
      parsePlatform(flags.text("platform")),
    ),
  ).catch((cause) => {
    throw new Error("cannot read the base image; --base-image or FUNC_REF_BASE_IMAGE can name a mirror", { cause });
  });

  context.say(`Pushing function image to ${name} with ${describeLogin(access)}`);
  const client = clients.use(clientFor(parseImageReference(name), access.login, access.connection));
  const middleware = shippedMiddleware(context.home, context.env.FUNC_REF_MIDDLEWARE_VERSION);
  const created = flags.boolean("build-timestamp") ? new Date() : undefined;
  const chosenBase = chosenBaseOf(flags, config);
  return (await pushFunctionImage(client, name, { ...built, base, chosenBase, middleware, created })).pinned;
}
