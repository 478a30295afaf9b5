import { readSecret } from "../../../credentials/reader.ts";
import { type KubeClient, pathOf, unlessAbsent } from "../../../kube/client.ts";
import { secrets } from "../../../kube/core.ts";
import { conditionOf, timestamp } from "../../../kube/objects.ts";
import { hasStatus } from "../../../kube/transport.ts";
import { messageOf } from "../../../util/errors.ts";
import { type FunctionObject, functions, gitLocation, LAST_DEPLOYED } from "../../api/function.ts";
import { serverOf, transportOf } from "../../git/index.ts";
import type { Login } from "../../image/login.ts";
import { againOnConflict } from "../cluster/tolerate.ts";
import type { Context } from "../context.ts";
import { addressOf, isShallow, readOrigin, readWorkTree } from "../local-git.ts";
import { functionLabels, NAME_LABEL } from "../names.ts";
import type { ImageChoice } from "../settings.ts";
import type { GitSettings, Source } from "../source.ts";
import { ownedFields } from "./dialects.ts";
import { writeRegistrySecret } from "./registry-secret.ts";

export interface Deployed {
  source: Source;
  namespace: string;
  image: ImageChoice;
  /** The login that may push the image. It is looked for only when a Function needs it. */
  login(): Promise<Login>;
  /** The directory that a remote deploy was run in. */
  remoteFrom?: string | undefined;
}

/** Tells the operator, if there is one, about a deploy. The function goes on running if that fails. */
export async function syncFunction(kube: KubeClient, deployed: Deployed, context: Context): Promise<void> {
  try {
    const git = await locationOf(deployed.source, context);
    if (git) await againOnConflict(() => sync(kube, deployed, git, context));
  } catch (error) {
    context.signal.throwIfAborted();
    const cure = "Put that right and deploy again, or deploy with --management-disabled";
    throw new Error(`the function runs, but is not managed: failed to sync Function CR: ${messageOf(error)}\n${cure}`);
  }
}

async function sync(kube: KubeClient, deployed: Deployed, git: GitSettings, context: Context): Promise<void> {
  const { source, namespace, image } = deployed;
  const { name } = source.config;
  const all = await unlessAbsent(kube.list(functions, { namespace })).catch(async (error) => {
    // Most users are refused the list even where there is no such CRD. Discovery is open to all.
    const discovery = { method: "GET", path: `/apis/${functions.apiVersion}` };
    if (!hasStatus(error, 403) || (await unlessAbsent(kube.request(discovery)))) throw error;
  });
  if (!all) return;
  transportOf(git.url);
  const existing =
    all.find(({ status }) => status?.name === name) ?? all.find(({ metadata }) => metadata.name === name);
  if (existing?.status?.name && existing.status.name !== name) {
    throw new Error(`the Function "${name}" is about another function, "${existing.status.name}"`);
  }
  if (existing && (await isOperatorsRebuild(existing, deployed, context))) {
    return context.say(`Function CR "${existing.metadata.name}" is left to the operator, whose rebuild this is`);
  }
  const annotations = { [LAST_DEPLOYED]: timestamp() };
  // With spec.source the operator deploys, and the spec is its owner's order and not a record of this deploy.
  if (existing?.spec?.source && existing.metadata.labels?.[NAME_LABEL] !== name) {
    return void (await kube.patch(functions, existing.metadata, { metadata: { annotations } }));
  }

  refuseOtherServer(git, existing);
  const { host, repository } = image.reference;
  const registryPrefix = repository.endsWith(`/${name}`)
    ? `${host}/${repository.slice(0, -name.length - 1)}`
    : undefined;
  const { registrySecret, lack } = await handOverCredentials(kube, deployed, existing, context);
  const handover = {
    git,
    registryPrefix,
    insecure: image.insecure,
    registrySecret,
  };
  for (const spec of ownedFields(handover, existing?.spec)) {
    const metadata = existing
      ? { annotations, resourceVersion: existing.metadata.resourceVersion }
      : { annotations, name, labels: functionLabels(source.config) };
    if (!(await writeIfKept(kube, namespace, existing, { metadata, spec }))) continue;
    const outcome = existing ? "updated" : "created";
    context.say(`Function CR "${existing?.metadata.name ?? name}" ${outcome} in namespace "${namespace}"`);
    if (!lack) return;
    // Only now, so that there is a Function to which a Secret can be given.
    const cure = "log in to the registry, or name a Secret in the Function's spec.registry.authSecretRef";
    throw new Error(`the operator has no registry login to rebuild it with (${lack}); ${cure}`);
  }
  throw new Error("the installed Function CRD has no fields for this function's repository, directory and image");
}

/**
 * Upstream's operator up to v0.3 rebuilds without --management-disabled. A sync would wake it, and it might rebuild for
 * ever. It shows itself by announcing a rebuild, and deploying from a shallow clone of the commit that it announced.
 */
async function isOperatorsRebuild(
  { status }: FunctionObject,
  { remoteFrom }: Deployed,
  context: Context,
): Promise<boolean> {
  if (!remoteFrom || !status?.middleware?.pendingRebuild) return false;
  const tree = await readWorkTree(remoteFrom, context);
  return tree?.commit === status.git?.observedCommit && (await isShallow(remoteFrom, context));
}

/** A Function's git Secret is meant for one server, and would follow its URL to any other. */
function refuseOtherServer(git: GitSettings, existing: FunctionObject | undefined): void {
  const present = gitLocation(existing?.spec ?? {});
  if (git.secret || !present?.secret || serverOf(present.url) === serverOf(git.url)) return;
  throw new Error(
    `the Function keeps its repository, because its git Secret "${present.secret}" is not meant for ` +
      `${serverOf(git.url)}; to move it, edit the Function or deploy with --git-url and --git-secret`,
  );
}

/** Returns the Secret that the Function is to use, unless it has one of the user's own; or why it is left with none. */
async function handOverCredentials(
  kube: KubeClient,
  { source: { config }, namespace, image, login }: Deployed,
  existing: FunctionObject | undefined,
  { say, signal }: Context,
): Promise<{ registrySecret?: string; lack?: string }> {
  const name = `${config.name}-registry-auth`;
  const named = existing?.spec?.registry?.authSecretRef?.name;
  if ((named || name) !== name) return {};
  const credentials = await login().catch((error) => {
    signal.throwIfAborted();
    return messageOf(error);
  });
  if (typeof credentials === "string" || credentials.kind === "registry-token") {
    const lack = typeof credentials === "string" ? credentials : "a --token cannot be handed over";
    if (!existing || !(await hasLogin(kube, existing, image))) return { lack };
    say(`Warning: the operator keeps the registry login that it has, and gets no new one: ${lack}`);
    return {};
  }
  if (credentials.kind === "anonymous") return {};
  await writeRegistrySecret(kube, {
    namespace,
    name,
    labels: functionLabels(config),
    image: image.reference,
    credentials,
  });
  return { registrySecret: name };
}

/** Whether an earlier hand-over left a login for this image, or the operator has said that its own one serves. */
async function hasLogin(kube: KubeClient, fn: FunctionObject, { reference }: ImageChoice): Promise<boolean> {
  const name = fn.spec?.registry?.authSecretRef?.name;
  if (!name) return conditionOf(fn, "RegistryReady")?.reason === "CredentialsFound";
  const secret = await kube.find(secrets, { namespace: fn.metadata.namespace, name });
  const reading = secret && readSecret(secret, reference);
  return Boolean(reading?.ok && reading.credentials.kind !== "anonymous");
}

/** Strict validation makes the API server refuse what it would otherwise prune, so the CRD need not be readable. */
async function writeIfKept(
  kube: KubeClient,
  namespace: string,
  existing: FunctionObject | undefined,
  fields: object,
): Promise<boolean> {
  const { apiVersion, kind } = functions;
  const call = existing
    ? { method: "PATCH", contentType: "application/merge-patch+json", body: fields }
    : { method: "POST", body: { apiVersion, kind, ...fields } };
  const path = pathOf(functions, { namespace, name: existing?.metadata.name });
  try {
    await kube.request({ ...call, path, query: { fieldValidation: "Strict", fieldManager: "func" } });
    return true;
  } catch (error) {
    if (hasStatus(error, 400, 422) && error.message.includes("unknown field")) return false;
    throw error;
  }
}

/** Where the operator can fetch the function: what was built, else what func.yaml says, else the work tree's remote. */
async function locationOf({ dir, config, git }: Source, context: Context): Promise<GitSettings | undefined> {
  if (git) return git;
  const saved = config.build.git;
  const tree = await readWorkTree(dir, context);
  const origin = tree && (await readOrigin(dir, tree, context));
  const [savedUrl, fragment] = saved.url?.split("#") ?? [];
  const url = savedUrl ? await addressOf(savedUrl, dir, context) : origin?.url;
  const ref = fragment ?? saved.revision ?? origin?.ref ?? tree?.branch;
  return url ? { url, ref, dir: saved.contextDir ?? tree?.dir ?? ".", secret: undefined } : undefined;
}
