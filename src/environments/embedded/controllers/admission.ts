import type { Server } from "node:https";
import { setTimeout as delay } from "node:timers/promises";
import { type KubeClient, pathOf } from "../../../kube/client.ts";
import { knativeServices } from "../../../kube/knative.ts";
import type { KubeObject, Resource } from "../../../kube/objects.ts";
import { hasStatus } from "../../../kube/transport.ts";
import { type Decision, servedAt, webhookConfigurations, webhookServer } from "../../../kube/webhook.ts";
import { deadlineWith } from "../../../util/deadline.ts";
import { messageOf } from "../../../util/errors.ts";
import { limitIn } from "../refusal.ts";
import type { Cluster } from "./cluster.ts";

/** PEM. The certificate is for 127.0.0.1, and the API server trusts the CA. */
export interface Tls {
  ca: string;
  cert: string;
  key: string;
}

/** Fills defaults into `object`, and throws to refuse it. `old` is absent on creation. */
type Admit<T> = (object: T, old: T | undefined, user: string) => void;

export interface Admission {
  resource: Resource;
  admit: Admit<KubeObject>;
}

export function admission<T extends KubeObject>(resource: Resource<T>, admit: NoInfer<Admit<T>>): Admission {
  return { resource, admit: admit as Admit<KubeObject> };
}

type Refusals = Pick<Cluster, "refused">;

interface Review {
  namespace?: string;
  kind: { kind: string };
  userInfo: { username: string };
  object: KubeObject & { spec?: object };
  oldObject: KubeObject | null;
}

/** Throws in the words of the real webhooks. */
export function refuse(problem: string, path: string): never {
  throw new Error(`${problem}: ${path}`);
}

export function admissionServer(tls: Tls, admissions: Admission[], cluster: Refusals): Server {
  return webhookServer<Review>(tls, (request) => review(request, admissions, cluster));
}

function review(request: Review, admissions: Admission[], cluster: Refusals): Decision {
  const { kind, object, oldObject, userInfo } = request;
  try {
    if (!object.spec) refuse("missing field(s)", "spec");
    admissions
      .find(({ resource }) => resource.kind === kind.kind)
      ?.admit(object, oldObject ?? undefined, userInfo.username);
  } catch (error) {
    cluster.refused(request, limitIn(error));
    // An object of the wrong shape trips over a TypeError, where a real webhook fails to decode it.
    const stage = error instanceof TypeError ? "cannot decode the object" : "validation failed";
    return { refusal: `${stage}: ${messageOf(error)}` };
  }
  const patch = [
    { op: "add", path: "/spec", value: object.spec },
    { op: "add", path: "/metadata/annotations", value: object.metadata.annotations ?? {} },
  ];
  return { patch };
}

/** Resolves once the API server really calls the webhooks. */
export async function registerWebhooks(
  kube: KubeClient,
  server: { port: number; ca: string },
  byName: Record<string, Admission[]>,
  signal: AbortSignal,
): Promise<void> {
  const webhooks = Object.entries(byName).map(([name, admissions]) => ({
    name,
    ...servedAt(server),
    rules: admissions.map(({ resource: { apiVersion, plural } }) => {
      const [group, version] = apiVersion.split("/");
      return { apiGroups: [group], apiVersions: [version], resources: [plural], operations: ["CREATE", "UPDATE"] };
    }),
  }));
  await kube.apply(webhookConfigurations, { metadata: { name: "stand-ins" }, webhooks }, "func-conformance");

  // No event tells when a webhook takes effect. The refusal of an empty Service does.
  const deadline = deadlineWith(60_000, signal);
  const { apiVersion, kind } = knativeServices;
  const body = { apiVersion, kind, metadata: { name: "probe" } };
  const path = pathOf(knativeServices, { namespace: "default" });
  for (let last: unknown; ; await delay(25)) {
    signal.throwIfAborted();
    if (deadline.aborted) throw new Error("the API server does not call the stand-ins' webhooks", { cause: last });
    last = await kube.request({ method: "POST", path, query: { dryRun: "All" }, body }).then(
      () => undefined,
      (error: unknown) => error,
    );
    if (hasStatus(last, 400)) return;
  }
}
