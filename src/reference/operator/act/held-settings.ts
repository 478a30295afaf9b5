// Upstream's func cannot build without also writing the workload anew from func.yaml. So the workload's settings are held
// in a Secret during such a rebuild, where they survive a restart, and are put back around the new image.
import { isDeepStrictEqual } from "node:util";
import { type Secret, secrets } from "../../../kube/core.ts";
import { messageOf } from "../../../util/errors.ts";
import { deployerOf, imageOf, type Placed, resourceOf, withImage } from "../../api/deployers.ts";
import { saveFuncYaml } from "../../func-yaml/index.ts";
import type { Pass } from "../context.ts";
import { MANAGED_BY, OPERATOR } from "../names.ts";
import type { Observed } from "../observe/observed.ts";
import type { Checkout } from "../observe/source.ts";
import { Problem, unlessProblem } from "../problem.ts";
import { HELD_MARK, settingsEdits, variablesOf } from "./held-func-yaml.ts";
import { ownerReference } from "./ownership.ts";

const SETTINGS_KEY = "workload.json";

type Held = Pick<Placed["metadata"], "labels" | "annotations"> & Pick<Placed, "spec">;

/** Also writes them into the checkout's func.yaml, so that the function has them in the moment before they are put back. */
export async function holdSettings(pass: Pass, observed: Observed, { dir, config }: Checkout): Promise<void> {
  const service = unlessProblem(observed.workload)?.service;
  if (!service) return;
  const found = await pass.follow(secrets, refOf(service));
  if (found && !isOurs(found)) {
    const message = `Secret ${found.metadata.name} is not the operator's, so a rebuild could not keep the settings`;
    throw new Problem("DeployFailed", message);
  }
  const deployer = deployerOf(service);
  const moved = deployer !== (config.deployer ?? config.deploy.deployer ?? "knative");
  await saveFuncYaml(dir, {
    ...settingsEdits(service, refOf(service).name),
    ...(moved && { deployer, "deploy.deployer": deployer }),
  }).catch((error: unknown) => {
    throw new Problem("DeployFailed", `Failed to keep the function's settings: ${messageOf(error)}`, { retry: true });
  });
  await hold(pass, service, found);
}

/** Resolves with whether the workload was changed. */
export async function restoreSettings(pass: Pass, observed: Observed): Promise<boolean> {
  const { fn, build, registry } = observed;
  const workload = unlessProblem(observed.workload);
  const service = workload?.service;
  if (!service || !fn.status?.build) return false;
  const found = await pass.follow(secrets, refOf(service));
  if (!found || !isOurs(found)) return false;

  if (service.metadata.annotations?.[HELD_MARK]) {
    const { spec, ...metadata }: Held = JSON.parse(Buffer.from(found.data?.[SETTINGS_KEY] ?? "", "base64").toString());
    const before = { ...service, metadata: { ...service.metadata, annotations: undefined, ...metadata }, spec };
    const restored = withImage(before as Placed, imageOf(service), unlessProblem(registry)?.pullSecret?.name);
    await pass.kube.replace(resourceOf(service), restored);
    return true;
  }
  // An edit during the build is kept too. Afterwards, Pods read their variables from the Secret until they are replaced.
  if (build?.kind === "running" || fn.status.build.state === "Running") await hold(pass, service, found);
  else if (workload.ready === "true") await pass.kube.delete(secrets, found.metadata);
  return false;
}

async function hold({ kube }: Pass, service: Placed, found: Secret | undefined): Promise<void> {
  const { labels, annotations } = service.metadata;
  const held: Held = { labels, annotations, spec: service.spec };
  const texts = Object.entries({ ...variablesOf(service), [SETTINGS_KEY]: JSON.stringify(held) });
  const data = {
    ...found?.data,
    ...Object.fromEntries(texts.map(([key, text]) => [key, Buffer.from(text).toString("base64")])),
  };
  const metadata = {
    ...refOf(service),
    labels: { [MANAGED_BY]: OPERATOR },
    ownerReferences: [ownerReference(service)],
  };
  if (!found) await kube.create(secrets, { metadata, data });
  else if (!isDeepStrictEqual(data, found.data)) await kube.replace(secrets, { ...found, data });
}

function refOf({ metadata: { namespace, name } }: Placed): { namespace: string | undefined; name: string } {
  return { namespace, name: `${name}-func-settings` };
}

function isOurs({ metadata }: Secret): boolean {
  return metadata.labels?.[MANAGED_BY] === OPERATOR;
}
