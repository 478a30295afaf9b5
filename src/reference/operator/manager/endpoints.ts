import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type RequestListener, type Server } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { join } from "node:path";
import type { KubeClient } from "../../../kube/client.ts";
import type { KeyPair } from "../../../net/certificates.ts";
import { listen } from "../../../net/listen.ts";
import { codeOf, messageOf } from "../../../util/errors.ts";
import { OPERATOR } from "../names.ts";
import type { Address, Flags } from "../options.ts";
import type { Metrics } from "./metrics.ts";

type Answer = [status: number, body: string];

/** `whyNotReady` is asked at each probe. */
export function serveProbes(address: Address, whyNotReady: () => string | undefined): Promise<AsyncDisposable> {
  const handler = answering(async (path) => {
    if (path !== "/healthz" && path !== "/readyz") return [404, "not found"];
    const why = path === "/readyz" ? whyNotReady() : undefined;
    return why ? [503, why] : [200, "ok"];
  });
  return bind(createServer(handler), address);
}

export async function serveMetrics(
  address: Address,
  flags: Flags,
  metrics: Metrics,
  kube: KubeClient,
): Promise<AsyncDisposable> {
  metrics.includeProcess();
  const handler = answering(async (path, request) => {
    if (path !== "/metrics") return [404, "not found"];
    const refusal = flags.metricsSecure ? await authorize(kube, request) : undefined;
    return refusal ?? [200, await metrics.registry.metrics()];
  });
  return bind(flags.metricsSecure ? createSecureServer(await keyPair(flags), handler) : createServer(handler), address);
}

/** The API server says who the bearer is, and whether they may get /metrics. */
async function authorize(kube: KubeClient, request: IncomingMessage): Promise<Answer | undefined> {
  const review = async <T>(group: string, kind: string, spec: object): Promise<T> => {
    const apiVersion = `${group}.k8s.io/v1`;
    const path = `/apis/${apiVersion}/${kind.toLowerCase()}s`;
    return (await kube.request<{ status: T }>({ method: "POST", path, body: { apiVersion, kind, spec } })).status;
  };
  const token = /^Bearer (\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
  type Identity = { authenticated?: boolean; user: { username: string } };
  const identity = token ? await review<Identity>("authentication", "TokenReview", { token }) : undefined;
  if (!identity?.authenticated) return [401, "Unauthorized"];
  const { username: user, ...rest } = identity.user;
  const spec = { ...rest, user, nonResourceAttributes: { path: "/metrics", verb: "get" } };
  const { allowed } = await review<{ allowed: boolean }>("authorization", "SubjectAccessReview", spec);
  return allowed ? undefined : [403, `${user} may not get /metrics`];
}

async function keyPair({ metricsCertPath: dir, metricsCertName, metricsCertKey }: Flags): Promise<KeyPair> {
  if (dir) {
    const read = (name: string): Promise<string> => readFile(join(dir, name), "utf8");
    return { cert: await read(metricsCertName), key: await read(metricsCertKey) };
  }
  const { createCertificateAuthority } = await import("../../../net/certificates.ts");
  return (await createCertificateAuthority(OPERATOR)).issueServer(["localhost", "127.0.0.1"]);
}

function answering(answer: (path: string, request: IncomingMessage) => Promise<Answer>): RequestListener {
  return async (request, response) => {
    const path = request.url?.split("?")[0] ?? "";
    const [status, body] = await answer(path, request).catch((error): Answer => [500, messageOf(error)]);
    response.writeHead(status, { "content-type": "text/plain; version=0.0.4; charset=utf-8" }).end(body);
  };
}

async function bind(server: Server, { host, port }: Address): Promise<AsyncDisposable> {
  try {
    return await listen(server, host ?? "::", port);
  } catch (error) {
    // A kernel without IPv6.
    if (!host && codeOf(error) === "EAFNOSUPPORT") return listen(server, "0.0.0.0", port);
    throw error;
  }
}
