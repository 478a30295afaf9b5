import PQueue from "p-queue";
import { type FunctionObject, functions } from "../contract/function-api.ts";
import { Fault, parseDockerConfig } from "../credentials/docker-config.ts";
import { documentOf } from "../credentials/reader.ts";
import { scopeOf } from "../credentials/scope.ts";
import type { KubeClient } from "../kube/client.ts";
import { type Secret, secrets } from "../kube/core.ts";
import { knativeServices } from "../kube/knative.ts";
import { keyOf } from "../kube/objects.ts";
import { hasStatus } from "../kube/transport.ts";
import { parseImageReference, type Repository } from "../oci/reference.ts";
import { type Trouble, troubleWith } from "./verdicts.ts";

const PARALLEL_READS = 16;

export interface Finding {
  namespace: string;
  name: string;
  secret: string;
  /** `forbidden`: the Secret may not be read, so nothing is known about it. */
  status: "failing" | "forbidden";
  fails: Trouble["fails"];
  reason: string;
}

export interface Audit {
  functions: number;
  findings: Finding[];
  /** Functions with no finding whose Secret could not be held against their image, by cause. */
  imageUnknown: { undeployed: number; forbidden: number };
}

interface SecretUser {
  name: string;
  /** The name in func.yaml, which the workload has. */
  workload: string;
  image: string | undefined;
}

/** Reads Functions, and the Secrets that they name, one request each. It needs no right to list Secrets. */
export async function auditFunctions(kube: KubeClient, namespace: string | undefined): Promise<Audit> {
  const audit: Audit = { functions: 0, findings: [], imageUnknown: { undeployed: 0, forbidden: 0 } };
  // All pages come first, because the token for the next one expires.
  const users = new Map<string, { namespace: string; secret: string; targets: SecretUser[] }>();
  for await (const { items } of kube.pages(functions, { namespace })) {
    audit.functions += items.length;
    for (const item of items) {
      const { namespace = "" } = item.metadata;
      // Upstream's CRD stores a Function without a spec.
      const secret = item.spec?.registry?.authSecretRef?.name;
      if (!secret) continue;
      const key = keyOf({ namespace, name: secret });
      const group = users.get(key) ?? { namespace, secret, targets: [] };
      group.targets.push(targetOf(item));
      users.set(key, group);
    }
  }

  const queue = new PQueue({ concurrency: PARALLEL_READS });
  try {
    await queue.addAll(
      [...users.values()].map(({ namespace, secret: name, targets }) => async () => {
        const secret = await unlessForbidden(isName(name) ? kube.find(secrets, { namespace, name }) : undefined);
        for (const target of targets) {
          const found = await examine(kube, namespace, target, secret, audit.imageUnknown);
          if (found) audit.findings.push({ namespace, name: target.name, secret: name, ...found });
        }
      }),
    );
  } finally {
    queue.clear();
  }
  audit.findings.sort((one, other) => (keyOf(one) < keyOf(other) ? -1 : 1));
  return audit;
}

type Problem = Pick<Finding, "status" | "fails" | "reason">;

async function examine(
  kube: KubeClient,
  namespace: string,
  target: SecretUser,
  secret: Secret | "forbidden" | undefined,
  imageUnknown: Audit["imageUnknown"],
): Promise<Problem | undefined> {
  if (secret === "forbidden") return { status: "forbidden", fails: [], reason: "reading the Secret is forbidden" };
  if (!secret) return { status: "failing", fails: ["rebuild", "pull"], reason: "the Secret does not exist" };

  const ref = { namespace, name: target.workload };
  const service =
    target.image || !isName(ref.name) ? undefined : await unlessForbidden(kube.find(knativeServices, ref));
  const running = service === "forbidden" ? undefined : service?.spec.template.spec.containers[0]?.image;
  const image = tryImage(target.image ?? running);
  if (image) return problemWith(secret, image);

  // Whatever the image, a Secret fails if it fails for each registry that it names.
  const problems = registriesIn(secret).map((candidate) => problemWith(secret, candidate));
  if (problems.every(Boolean)) return problems[0];
  imageUnknown[service === "forbidden" ? "forbidden" : "undeployed"]++;
  return undefined;
}

function problemWith(secret: Secret, image: Repository): Problem | undefined {
  const trouble = troubleWith(secret, image);
  return trouble && { status: "failing", ...trouble };
}

function targetOf({ metadata, spec, status }: FunctionObject): SecretUser {
  const workload = status?.name || metadata.name;
  const path = spec.registry?.path?.split("/").filter(Boolean).join("/");
  return {
    name: metadata.name,
    workload,
    image: path ? `${path}/${workload}` : status?.deployment?.image || undefined,
  };
}

function registriesIn(secret: Secret): Repository[] {
  const document = documentOf(secret);
  let keys: string[] = [];
  try {
    if (!(document instanceof Fault)) keys = [...parseDockerConfig(document.bytes).entries.keys()];
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
  }
  const images = keys.map(scopeOf).map(({ host, path }) => [host.replaceAll("*", "any"), ...path, "image"].join("/"));
  const known = images.flatMap((image) => tryImage(image) ?? []);
  return known.length > 0 ? known : [{ host: "any.registry", repository: "image" }];
}

function tryImage(reference: string | undefined): Repository | undefined {
  try {
    return reference ? parseImageReference(reference) : undefined;
  } catch {
    return undefined;
  }
}

// The API server answers 400, not 404, for a name that no object can have.
function isName(name: string): boolean {
  return /^[a-z0-9][a-z0-9.-]{0,252}$/.test(name);
}

async function unlessForbidden<T>(read: Promise<T> | undefined): Promise<T | "forbidden" | undefined> {
  try {
    return await read;
  } catch (error) {
    if (hasStatus(error, 403)) return "forbidden";
    throw error;
  }
}
