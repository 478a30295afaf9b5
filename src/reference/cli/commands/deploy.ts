import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { ambientClient } from "../../../kube/ambient.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { messageOf, UsageError } from "../../../util/errors.ts";
import { deployerOf, type Placed } from "../../api/deployers.ts";
import { type Edits, type FuncYaml, saveFuncYaml } from "../../func-yaml/index.ts";
import type { Login } from "../../image/login.ts";
import { asUpstream, refuseAsUpstream } from "../as-upstream.ts";
import { findPlaced } from "../cluster/placed.ts";
import { checkDeployer } from "../cluster/plain-rollout.ts";
import { checkReferences } from "../cluster/references.ts";
import { removeFunction } from "../cluster/remove.ts";
import { replaceImage, rollOut } from "../cluster/rollout.ts";
import { serviceFor } from "../cluster/service-spec.ts";
import { checkEventing, syncTriggers } from "../cluster/triggers.ts";
import type { Context } from "../context.ts";
import { lockForDeploy } from "../deploy-lock.ts";
import { parseDuration } from "../duration.ts";
import type { Flags } from "../flags.ts";
import { readGlobalConfig } from "../global-config.ts";
import {
  findLocalFunction,
  functionDir,
  hasFunction,
  type LocalFunction,
  loadLocalFunction,
  rememberPlace,
  rememberRemote,
  wasDeployedTo,
  wasRemote,
} from "../local-function.ts";
import { isInClone } from "../local-git.ts";
import { checkNamespace, type FunctionRef } from "../names.ts";
import { chooseOrigin, obtainImage } from "../obtain-image.ts";
import { findPushAccess } from "../registry/push-access.ts";
import {
  applyDeployFlags,
  buildEdits,
  checkSettings,
  chooseDeployer,
  chooseImage,
  refuseUnbuildable,
  refuseUndeployable,
} from "../settings.ts";
import { fetchSource, type GitSettings, gitSettingsOf, type Source } from "../source.ts";
import { syncFunction } from "../sync/sync.ts";
import { namespaceOrDefault } from "../target.ts";
import { forgetUnfinished, noteUnfinished } from "../unfinished.ts";
import { applyEnvFlags } from "../variables.ts";

const ROLLOUT_TIMEOUT_MS = 120_000;

export async function run(flags: Flags, context: Context): Promise<void> {
  const dir = functionDir(flags, context);
  const prebuilt = flags.boolean("push") === false || flags.text("build") === "false";
  // Read whatever the flags say, so that an unusable .func is refused before anything is deployed.
  const sticky = await wasRemote(dir);
  const remote = flags.boolean("remote") ?? (!prebuilt && sticky);
  if (!remote && ["git-url", "git-branch", "git-dir", "git-secret"].some((name) => flags.all(name).some(Boolean))) {
    throw new UsageError("git settings (--git-url, --git-branch, --git-dir and --git-secret) apply only with --remote");
  }
  const origin = chooseOrigin(flags, remote);
  await using _lock = hasFunction(dir) ? await lockForDeploy(dir) : undefined;
  const local = await (remote && flags.text("git-url") ? findLocalFunction : loadLocalFunction)(dir);
  const git = remote ? gitSettingsOf(flags, local?.config.build.git) : undefined;

  await using cleanup = new AsyncDisposableStack();
  const kube = cleanup.use(ambientClient(context.env));
  const namespaceOf = (config: FuncYaml | undefined): Promise<string> =>
    namespaceOrDefault(flags.text("namespace") || config?.namespace || config?.deploy.namespace, kube, context);
  const hostKey = flags.text("git-host-key");
  const found: Source = git
    ? await fetchSource({ git, hostKey, local, kube, cleanup, namespace: await namespaceOf(local?.config) }, context)
    : (local as LocalFunction);
  const { config, edits } = applyDeployFlags(flags, found.config);
  const source = { ...found, config };
  // The build mounts the git Secret, so it has to run where that was found.
  const namespace = await namespaceOf(git?.secret ? local?.config : config);
  const ref = { namespace, name: config.name };

  // All that can be refused is refused before anything is built or changed.
  const global = await readGlobalConfig(context.env);
  checkSettings(flags, config, context);
  const imageOnly = flags.boolean("image-only");
  if (!imageOnly) refuseUndeployable(config);
  const wanted = imageOnly ? undefined : chooseDeployer(config, global);
  if (origin !== "registry") refuseUnbuildable(flags, config);
  const timeoutMs = parseDuration(config.run.startTimeout ?? "0s", "run.startTimeout") || ROLLOUT_TIMEOUT_MS;
  const upstream = asUpstream(context) && remote;
  if (upstream) refuseAsUpstream(flags, config, global);
  const image = chooseImage(flags, config, global);
  const deployment = {
    config,
    namespace,
    env: context.env,
    insecureHost: image.insecure ? image.reference.host : undefined,
  };
  const existing = await findPlaced(kube, ref, wanted);
  const deployer = wanted ?? keptDeployer(flags, ref, existing);
  if (!imageOnly) {
    await checkDeployer(kube, ref, deployer, existing);
    const preview = serviceFor({ ...deployment, image: "", built: new Date() }, existing);
    await checkReferences(kube, namespace, preview.spec.template.spec);
    await checkEventing(kube, namespace, config);
  }

  const isOwn = local?.config.name === config.name;
  if (isOwn && !existing) await noteUnfinished(dir, namespace);
  const obtained = await obtainImage(flags, { origin, source, image, kube, namespace }, context);
  context.signal.throwIfAborted();
  const built = { ...deployment, image: obtained.image, built: obtained.built };
  const wait = { timeoutMs, signal: context.signal, readsPods: !upstream };
  const rollout = imageOnly
    ? replaceImage(kube, ref, { image: obtained.image, pullSecret: flags.text("image-pull-secret") }, wait)
    : rollOut(kube, built, deployer, wait);
  const url = await rollout.finally(() => (context.signal.aborted ? undefined : obtained.release?.()));
  context.say(
    `✅ Function ${existing ? "updated" : "deployed"} in namespace "${namespace}" and exposed at URL:\n   ${url}`,
  );
  if (remote) context.print(`Function Deployed at ${url}\n`);

  if (isOwn) {
    const record = { "deploy.namespace": namespace, "deploy.image": obtained.image, "deploy.deployer": deployer };
    await saveFuncYaml(dir, {
      ...image.edits,
      ...buildEdits(flags),
      ...edits,
      ...ownEdits(flags, local.config, git, ref),
      ...record,
    });
    await rememberRemote(dir, remote);
    await forgetUnfinished(dir, namespace);
    // An operator's remote deploy reads a committed file, which records somebody else's deploy.
    const isOwnRecord =
      !remote || !isInClone(dir, context) || (await wasDeployedTo(dir, local.config.deploy.namespace));
    await rememberPlace(dir, namespace);
    if (isOwnRecord) await leaveOldNamespace(kube, local.config, ref, context);
  }
  if (!imageOnly) await syncTriggers(kube, ref, config);
  if (upstream) return;
  if (config.deploy.managementDisabled) return;
  const login = async (): Promise<Login> =>
    (obtained.access ?? (await findPushAccess(flags, image, "cluster", context))).login;
  await syncFunction(kube, { source, namespace, image, login, remoteFrom: remote ? local?.dir : undefined }, context);
}

/** With --image-only, what runs decides everything but the image. */
function keptDeployer(flags: Flags, { name, namespace }: FunctionRef, existing: Placed | undefined): string {
  const setting = ["env", "domain", "deployer", "service-account"].find((flag) => flags.has(flag));
  if (setting) throw new UsageError(`--image-only changes no setting, so it does not go with --${setting}`);
  if (!existing) throw new UsageError(`--image-only needs a deployed function, and "${namespace}" has no ${name}`);
  return deployerOf(existing);
}

/** The edits that depend on what the user's own file says, which need not be the file that was deployed. */
function ownEdits(flags: Flags, own: FuncYaml, git: GitSettings | undefined, { namespace }: FunctionRef): Edits {
  const envs = applyEnvFlags(own.run.envs, flags.all("env"));
  const asksForGit = ["git-url", "git-branch", "git-dir"].some((name) => flags.text(name) !== undefined);
  const contextDir = git?.dir === "." ? undefined : git?.dir;
  return {
    ...(own.namespace ? { namespace } : {}),
    ...(flags.has("env") ? { "run.envs": envs.length > 0 ? envs : undefined } : {}),
    ...(asksForGit && (git || flags.has("git-url"))
      ? { "build.git.url": git?.url, "build.git.revision": git?.ref, "build.git.contextDir": contextDir }
      : {}),
  };
}

/** A function that was deployed elsewhere has moved. It is removed there only now that it serves here. */
async function leaveOldNamespace(
  kube: KubeClient,
  { deploy }: FuncYaml,
  ref: FunctionRef,
  context: Context,
): Promise<void> {
  const old = deploy.namespace;
  if (!old || old === ref.namespace) return;
  try {
    const removed = await removeFunction(kube, { ...ref, namespace: checkNamespace(old) }, true, context);
    if (removed) context.say(`Function removed from its previous namespace, "${old}"`);
  } catch (error) {
    context.say(`Warning: the function may still be deployed in namespace "${old}": ${messageOf(error)}`);
  }
}
