import { lookup } from "node:dns/promises";
import { writeFile } from "node:fs/promises";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { ambientClient } from "../../kube/ambient.ts";
import { KubeClient } from "../../kube/client.ts";
import type { FullUser } from "../../kube/kubeconfig-file.ts";
import { type Env, runProcess } from "../../process/group.ts";
import { UsageError } from "../../util/errors.ts";
import { copyBaseImages } from "../base-images.ts";
import { type ClusterNode, kubernetesVersion, nodes, platformVersions } from "../cluster-facts.ts";
import type { Environment, EnvironmentFeature, EnvironmentInfo, Finding, StartOptions } from "../environment.ts";
import { preflight } from "../preflight/preflight.ts";
import { type RunningGitService, startGitService } from "../services/index.ts";
import { createSystemProject } from "../system-project.ts";
import { diagnoseTool, ensureTools, machinePlatform } from "../tools/index.ts";
import { checkRequirements, type Obstacles, optionalObstacles } from "./requirements.ts";
import { addressBeside, userGit, userRegistry } from "./services.ts";
import { type ExistingSettings, readSettings } from "./settings.ts";

const TOOLS = ["kubectl", "crane"] as const;

/** The user's cluster and registry. Nothing is installed in the cluster, and the preflight's namespace is all that is made. */
export async function start(options: StartOptions): Promise<Environment> {
  const { progress, signal } = options;
  const settings = readSettings(options.env);
  const tools = await ensureTools(TOOLS, options);
  const kubeconfig = await copyContext(tools.kubectl, settings, options);

  await using owned = new AsyncDisposableStack();
  const kube = owned.use(KubeClient.fromFile(kubeconfig));
  const versions = await progress(`Checking context ${settings.context}`, async () => {
    const kubernetes = await kubernetesVersion(kube, signal);
    await checkRequirements(kube, settings.context, signal);
    return { kubernetes, ...(await platformVersions(kube)) };
  });
  const members = await kube.list(nodes);
  // A cluster that scales from zero has no node to ask yet.
  const architecture = members[0]?.status?.nodeInfo?.architecture || machinePlatform().arch;

  const { gitServer } = settings;
  const { git, gitUrl } = gitServer
    ? { git: userGit(gitServer), gitUrl: gitServer.url.href }
    : withUrl(owned.use(await serveGit(settings, members, options)));
  const registry = userRegistry(settings.registry, settings.registryAccount);
  const system = await createSystemProject(registry);
  const images = await progress("Copying the base images", () =>
    copyBaseImages({ ...options, system, architecture, crane: tools.crane }),
  );

  const unchecked: EnvironmentInfo = {
    kind: "existing",
    name: options.name,
    ...featuresOf(settings, await optionalObstacles(kube, signal)),
    versions,
    standIns: [],
    kubeconfig,
    toolDirs: [...new Set(TOOLS.map((name) => dirname(tools[name])))],
    images,
    architecture,
    ...(settings.ingress ? { ingress: settings.ingress } : {}),
    ownHosts: gitServer ? [] : [new URL(gitUrl).hostname],
    patience: 4,
    capacity: 2,
  };
  const info = await progress("Checking the registry from this machine, a node, a build pod and Knative", () =>
    preflight({ environment: { info: unchecked, registry, system }, kube, gitUrl, signal }),
  );

  const running = owned.move();
  return {
    info,
    registry,
    system,
    git,
    failure: new Promise(() => {}),
    flush: async () => {},
    // Nothing can be loaded into these nodes. Each pulls for itself, and `awaitRollout` explains a failure.
    provideImage: async () => {},
    [Symbol.asyncDispose]: async () => running.disposeAsync(),
  };
}

export async function diagnose(env: Env, cacheDir: string): Promise<Finding[]> {
  const { context, registry } = readSettings(env);
  return [
    { subject: "settings", ok: true, detail: `context ${context} and registry ${registry}; a run checks both first` },
    ...(await Promise.all(TOOLS.map((name) => diagnoseTool(name, { env, cacheDir })))),
  ];
}

/** A private kubeconfig with that one context, so that nothing can stray to another or change the user's file. */
async function copyContext(
  kubectl: string,
  settings: ExistingSettings,
  { dir, env, signal }: StartOptions,
): Promise<string> {
  const source = settings.kubeconfig ? [`--kubeconfig=${settings.kubeconfig}`] : [];
  const args = ["config", "view", "--minify", "--flatten", "--output=json", `--context=${settings.context}`, ...source];
  const { code, stdout, stderr } = await runProcess(kubectl, args, { env, signal });
  if (code !== 0) {
    const where = settings.kubeconfig ?? (env.KUBECONFIG || "~/.kube/config");
    throw new UsageError(
      `cannot use the context ${settings.context} of ${where}: ${stderr.trim().replace(/^error: /, "")}`,
    );
  }
  const file = join(dir, "kubeconfig");
  await writeFile(file, withAbsolutePaths(stdout, settings, env), { mode: 0o600 });
  return file;
}

// kubectl flattens certificates, but leaves these two relative to the file that they came from.
function withAbsolutePaths(copy: string, { kubeconfig, context }: ExistingSettings, env: Env): string {
  const config = JSON.parse(copy);
  const user = config.users?.[0]?.user;
  if (!user?.tokenFile && !user?.exec?.command?.includes("/")) return copy;
  using source = ambientClient({ ...env, KUBECONFIG: kubeconfig ?? env.KUBECONFIG }, context);
  const { tokenFile, plugin }: Partial<FullUser> = source.current.user ?? {};
  Object.assign(user, { tokenFile, exec: plugin });
  return JSON.stringify(config);
}

async function serveGit(
  settings: ExistingSettings,
  members: ClusterNode[],
  options: StartOptions,
): Promise<RunningGitService> {
  const addresses = members.flatMap((node) => node.status?.addresses ?? []).map(({ address }) => address);
  const hostname = settings.gitHost ?? addressBeside(addresses);
  if (!hostname) {
    throw new UsageError(
      "the cluster needs a git server that it can reach. Set FUNC_CONFORMANCE_GIT_HOST to this machine's address " +
        "as pods see it, or FUNC_CONFORMANCE_GIT_URL to a server of your own",
    );
  }
  const { address } = await lookup(hostname, 4).catch(() => {
    throw new UsageError(`FUNC_CONFORMANCE_GIT_HOST: ${hostname} must resolve on this machine too`);
  });
  // An address that is not one of this machine's own is forwarded to it, and may arrive on any interface.
  const own = Object.values(networkInterfaces())
    .flat()
    .some((entry) => entry?.address === address);
  const { dir, env, observe } = options;
  return startGitService({
    dir: join(dir, "git"),
    env,
    observe,
    hostname,
    port: settings.gitPort,
    listen: [own ? address : "0.0.0.0"],
  });
}

function withUrl(git: RunningGitService): { git: RunningGitService; gitUrl: string } {
  return { git, gitUrl: `http://${git.host}/` };
}

function featuresOf(
  { disposable, gitServer, gitPort }: ExistingSettings,
  obstacles: Obstacles,
): Pick<EnvironmentInfo, "features" | "whyMissing"> {
  const features: EnvironmentFeature[] = ["env:garbage-collection", "env:any-image", "env:builders"];
  const whyMissing: EnvironmentInfo["whyMissing"] = {};
  const offer = (feature: EnvironmentFeature, obstacle: string | false | undefined): void => {
    if (obstacle) whyMissing[feature] = obstacle;
    else features.push(feature);
  };
  const foreignGit = gitServer && "FUNC_CONFORMANCE_GIT_URL names a server that is not the run's";
  offer("env:cluster-admin", !disposable && "set FUNC_CONFORMANCE_DISPOSABLE=true to allow that on this cluster");
  offer("env:deployments", obstacles.raw);
  offer("env:keda", obstacles.keda);
  offer("env:eventing", obstacles.eventing);
  offer("env:git-gateway", foreignGit);
  offer("env:git-ssh", foreignGit ?? (gitPort !== undefined && "FUNC_CONFORMANCE_GIT_PORT allows only one port"));
  return { features, whyMissing };
}
