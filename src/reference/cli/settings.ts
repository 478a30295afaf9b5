// Puts flags and FUNC_* variables over func.yaml. Nothing here writes: the edits are saved once a command has succeeded.
import { formatImageReference, type ImageReference, parseImageReference } from "../../oci/reference.ts";
import { UsageError } from "../../util/errors.ts";
import { DEPLOYERS } from "../api/deployers.ts";
import { type Edits, type FuncYaml, faultsOf, type GlobalConfig, SECTIONS } from "../func-yaml/index.ts";
import { RUNTIMES } from "../image/middleware.ts";
import type { Context } from "./context.ts";
import type { Flags } from "./flags.ts";
import { claimOf } from "./remote/claim.ts";
import { applyEnvFlags } from "./variables.ts";

const MAX_NAMED = 10;

export interface ImageChoice {
  /** With a digest only when one was asked for. */
  reference: ImageReference;
  insecure: boolean;
  edits: Edits;
}

/** The image's name, and whether its registry is insecure. */
export function chooseImage(flags: Flags, config: FuncYaml, global: GlobalConfig): ImageChoice {
  if (flags.all("image").some(Boolean) && flags.all("registry").some(Boolean)) {
    throw new UsageError("both --image and --registry were given; use only one");
  }
  const inRegistry = (registry: string | undefined): string | undefined =>
    registry && `${registry.replace(/^\/+|\/+$/g, "")}/${config.name}`;
  const [askedImage, askedRegistry] = [flags.text("image"), flags.text("registry")];
  // FUNC_REGISTRY is a general default, so an image that the function names for itself wins over it.
  const image = flags.all("registry").some(Boolean) ? undefined : (askedImage ?? config.image) || undefined;
  const lastDeployed = config.deploy.image?.replace(/@.*/, "");
  const name = image ?? inRegistry(askedRegistry || config.registry || global.registry) ?? lastDeployed;
  if (!name)
    throw new UsageError("registry required: pass --registry, set FUNC_REGISTRY, or add `registry` to func.yaml");
  const reference = parseImageReference(name);

  // The setting belongs to the host that it was saved with, and is not carried over to another.
  const isHostOf = (saved: string | undefined): boolean => Boolean(saved) && hostOf(saved ?? "") === reference.host;
  const remembered =
    (config.registryInsecure && isHostOf(config.image ?? inRegistry(config.registry) ?? lastDeployed ?? name)) ||
    (global.registryInsecure && isHostOf(inRegistry(global.registry) ?? name));
  const insecure = flags.boolean("registry-insecure") ?? Boolean(remembered);
  const registry = image ? config.registry : askedRegistry || config.registry || global.registry;
  // A saved digest stays only as long as it is what is deployed.
  const saved = flags.boolean("push") === false ? image : image?.replace(/@.*/, "");
  return { reference, insecure, edits: { image: saved, registry, registryInsecure: insecure || undefined } };
}

/** The tag that a build pushes to. A digest names what an earlier build made. */
export function pushName(reference: ImageReference): string {
  return formatImageReference({ ...reference, tag: reference.tag ?? "latest", digest: undefined });
}

/** The function as it is to be deployed, and the edits that would record the flags' part in that. */
export function applyDeployFlags(flags: Flags, config: FuncYaml): { config: FuncYaml; edits: Edits } {
  const edits: Edits = {};
  const text = (flag: string, key: string, saved: string | undefined): string | undefined => {
    const asked = flags.text(flag);
    if (asked !== undefined) edits[key] = asked || undefined;
    return (asked ?? saved) || undefined;
  };
  const { deploy, run } = config;
  const managementDisabled = flags.boolean("management-disabled") ?? deploy.managementDisabled;
  if (flags.text("management-disabled")) edits["deploy.managementDisabled"] = managementDisabled || undefined;
  const envs = applyEnvFlags(run.envs, flags.all("env"));
  return {
    edits,
    config: {
      ...config,
      domain: text("domain", "domain", config.domain),
      deployer: text("deployer", "deployer", config.deployer ?? deploy.deployer),
      run: { ...run, envs },
      deploy: {
        ...deploy,
        managementDisabled,
        serviceAccountName: text("service-account", "deploy.serviceAccountName", deploy.serviceAccountName),
        imagePullSecret: text("image-pull-secret", "deploy.imagePullSecret", deploy.imagePullSecret),
      },
    },
  };
}

/** Warns of the keys in func.yaml that have no effect, and refuses the values that are wrong. */
export function checkSettings(flags: Flags, config: FuncYaml, { say }: Context): void {
  for (const key of config.unknownKeys.slice(0, MAX_NAMED)) {
    const [section] = Object.entries(SECTIONS).find(([, keys]) => keys.includes(key)) ?? [];
    say(
      `Warning: func.yaml: the unknown key ${JSON.stringify(key)} is ignored${section ? `; it belongs under ${section}` : ""}`,
    );
  }
  claimOf(flags, config);
  const builder = flags.text("builder") === undefined ? config.build.builder : undefined;
  const faults = faultsOf({ ...config, build: { ...config.build, builder } });
  if (faults.length > 0) throw new UsageError(`func.yaml: ${faults.slice(0, MAX_NAMED).join("; ")}`);
}

export function refuseUnbuildable(flags: Flags, { runtime, build }: FuncYaml): void {
  flags.choice("builder", ["pack", "s2i", "host"]);
  if (!RUNTIMES.includes(runtime)) {
    const hint = "deploy an image that was built elsewhere with --image REF --build=false --push=false";
    throw new UsageError(`building the runtime "${runtime}" is not supported, only ${RUNTIMES.join(" and ")}; ${hint}`);
  }
  for (const key of ["buildpacks", "volumes"] as const) {
    if (build[key].length > 0) throw new UsageError(`func.yaml: build.${key} is not supported`);
  }
}

export function chooseDeployer(config: FuncYaml, global: GlobalConfig): string {
  const deployer = config.deployer ?? global.deployer ?? "knative";
  if (DEPLOYERS.includes(deployer)) return deployer;
  throw new UsageError(`the deployer "${deployer}" is not supported; use one of ${DEPLOYERS.join(", ")}`);
}

export function refuseUndeployable({ run }: FuncYaml): void {
  if (Object.keys(run.kafka ?? {}).length > 0) throw new UsageError("func.yaml: run.kafka is not supported");
}

function hostOf(name: string): string | undefined {
  try {
    return parseImageReference(name).host;
  } catch {
    // A saved name that is no longer used need not be valid.
    return undefined;
  }
}

/** What is saved of the flags that shape a build. Upstream's CLI, and so an operator, needs the builder later. */
export function buildEdits(flags: Flags): Edits {
  const asked = Object.entries({
    "build.builder": flags.text("builder"),
    "build.baseImage": flags.text("base-image"),
    "build.pvcSize": flags.text("pvc-size"),
    "build.remoteStorageClass": flags.text("remote-storage-class"),
  });
  return Object.fromEntries(asked.flatMap(([key, value]) => (value === undefined ? [] : [[key, value || undefined]])));
}
