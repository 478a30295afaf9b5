import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { CliSpellings } from "../../../contract/cli-spellings.ts";
import type { Credentials } from "../../../credentials/credentials.ts";
import type { RunningProcess } from "../../../process/group.ts";
import { messageOf } from "../../../util/errors.ts";
import type { GitCredentials } from "../../git/index.ts";
import { refuseAbsentContent } from "../../image/absent-content.ts";
import type { BuildSignals, BuildState } from "../builds.ts";
import type { Pass } from "../context.ts";
import type { FuncCli } from "../func-cli.ts";
import type { RegistryAccess } from "../observe/observed.ts";
import type { Checkout, Origin } from "../observe/source.ts";
import { redact } from "../text.ts";
import { awaitRuns, watchForDeletedRun } from "./upstream-pipeline.ts";

export interface Deployment {
  origin: Origin;
  checkout: Checkout;
  target: string;
  insecure: boolean;
  access: RegistryAccess;
  /** It updates the middleware of what runs, whose settings are to stay. */
  isRebuild: boolean;
  /** What the deployed image was asked to be built on, which func.yaml need not say. */
  baseImage: string | undefined;
}

const CANCEL_GRACE_MS = 10_000;
/** The most that func-ref takes. */
const MAX_CLI_TIMEOUT_MS = 24 * 3_600_000;

/** Runs one remote `func deploy` in the checkout. */
export async function runDeploy(pass: Pass, deployment: Deployment, signals: BuildSignals): Promise<BuildState> {
  const { cli, namespace, metrics } = pass;
  const { origin, access, checkout } = deployment;
  const { name } = checkout.config;
  const lost = new AbortController();
  const cancelled = AbortSignal.any([signals.cancelled, lost.signal]);
  const ended = AbortSignal.any([cancelled, signals.stopped]);

  // Upstream's func cannot adopt a build.
  if (!cli.pinsSource && (await awaitRuns(pass, name, signals))) return { kind: "waited" };
  // Upstream's func would upload the checkout as it is.
  if (!cli.pinsSource) await refuseAbsentContent(checkout.dir, { env: { PATH: pass.env.PATH }, signal: ended });
  await using _watch = cli.pinsSource ? undefined : watchForDeletedRun(pass, name, (error) => lost.abort(error));
  const authFile = join(checkout.home, "auth.json");
  await writeFile(authFile, access.document, { mode: 0o600 });
  const spellings = await cli.spellings(ended);
  ended.throwIfAborted();

  const stopTimer = metrics.deployDuration.startTimer();
  const settings = { namespace, authFile, cli, spellings, timeoutMs: pass.builds.timeoutMs };
  const func = cli.deploy(deployArguments(deployment, settings), checkout.dir, checkout.home);
  ended.addEventListener("abort", () => void (cancelled.aborted ? interrupt(func) : func.stop()));
  const { code } = await func.exited;
  // Upstream's func gives Tekton one second to start its run. After that it fails, or reports the run before.
  const outlived = cli.pinsSource || ended.aborted ? undefined : await awaitRuns(pass, name, signals);
  stopTimer();
  if (outlived) return outlived;
  if (code === 0) return { kind: "succeeded" };
  if (cancelled.aborted) return { kind: "failed", message: `the build was cancelled: ${messageOf(cancelled.reason)}` };
  const output = redact(func.tail(), [...secretsIn(access.credentials), ...secretsIn(origin.credentials)]);
  // What comes before func's error is only progress.
  const error = output.slice(Math.max(0, output.search(/^Error: /m))).replaceAll(checkout.home, "");
  return { kind: "failed", message: `func deploy exited with ${code}: ${error}` };
}

interface Settings {
  namespace: string;
  authFile: string;
  cli: Pick<FuncCli, "pinsSource" | "lacks">;
  spellings: CliSpellings;
  timeoutMs: number;
}

export function deployArguments(
  { origin, checkout: { config, commit }, target, insecure, access, isRebuild, baseImage }: Deployment,
  { namespace, authFile, cli, spellings: { url, ref, dir }, timeoutMs }: Settings,
): string[] {
  const args = ["--remote", "--namespace", namespace];
  if (!cli.lacks("--management-disabled")) args.push("--management-disabled");
  const suffix = `/${config.name}:latest`;
  // An image in func.yaml would win over --registry.
  if (target.endsWith(suffix) && !config.image) args.push("--registry", target.slice(0, -suffix.length));
  else args.push("--image", target);
  if (insecure || config.registryInsecure) args.push(`--registry-insecure=${insecure}`);
  // The host builder needs a workstation.
  if (config.build.builder === "host") args.push("--builder", "s2i");
  if (access.credentials.kind !== "anonymous") args.push("--registry-authfile", authFile);
  if (access.pullSecret && !cli.lacks("--image-pull-secret")) args.push("--image-pull-secret", access.pullSecret.name);

  if (cli.pinsSource) {
    if (isRebuild) args.push("--image-only");
    if (baseImage) args.push(`--base-image=${baseImage}`);
    // This operator's successor adopts the build, and empties its Secret.
    args.push("--keep-build");
    args.push("--build-timeout", `${Math.ceil(Math.min(timeoutMs, MAX_CLI_TIMEOUT_MS) / 1000)}s`);
    args.push(`--${url}`, origin.url, `--${ref}`, commit, `--${dir}=${origin.dir}`);
    if (origin.pin?.key) args.push("--git-host-key", origin.pin.key);
    if (origin.secret) args.push("--git-secret", origin.secret);
  } else if (config.build.git.url) {
    // It would clone that URL again, without credentials and at any commit. Without one it uploads this checkout.
    args.push(`--${url}=`, `--${ref}=`, `--${dir}=`);
  }
  return args;
}

/** SIGINT makes func cancel its PipelineRun, which SIGTERM does not. */
async function interrupt(func: RunningProcess): Promise<void> {
  func.kill("SIGINT");
  const timer = setTimeout(() => func.kill("SIGKILL"), CANCEL_GRACE_MS);
  await func.exited;
  clearTimeout(timer);
}

function secretsIn(credentials: Credentials | GitCredentials | undefined): string[] {
  if (!credentials || credentials.kind === "anonymous") return [];
  if (credentials.kind === "identity-token") return [credentials.token];
  if (credentials.kind !== "ssh") return [credentials.password, `${credentials.username}:${credentials.password}`];
  return [credentials.passphrase ?? "", ...credentials.privateKey.split("\n").filter((line) => line.length > 40)];
}
