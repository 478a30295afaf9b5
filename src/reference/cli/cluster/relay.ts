// Sends a request from inside the cluster, for an address that only the cluster can resolve.

import { type KubeClient, pathOf } from "../../../kube/client.ts";
import { type Pod, pods } from "../../../kube/core.ts";
import { UsageError } from "../../../util/errors.ts";
import { USER_ID } from "../../image/assemble.ts";
import { follow, type Wait } from "./follow.ts";
import { unlessUnavailable } from "./tolerate.ts";

export interface Request {
  url: string;
  method: string;
  headers: Record<string, string>;
  body: Buffer | undefined;
}

export interface Answer {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  body: Buffer;
}

/** The request travels in one variable, and Linux gives each 128 KiB. */
const MAX_BODY_KIB = 32;

/** So that a namespace with the restricted profile admits it. */
const RESTRICTED = {
  runAsNonRoot: true,
  runAsUser: USER_ID,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ["ALL"] },
  seccompProfile: { type: "RuntimeDefault" },
};

const CLIENT = `const { url, body, ...options } = JSON.parse(Buffer.from(process.env.REQUEST, "hex"));
const print = (result) => console.log(JSON.stringify(result));
require("http").request(url, options, async (answer) => {
  const bytes = await require("stream/consumers").buffer(answer);
  print({ status: answer.statusCode, headers: answer.headers, body: bytes.toString("base64") });
}).on("error", ({ message }) => print({ error: message })).end(body && Buffer.from(body, "base64"));`;

/** `image` has node. */
export async function relay(
  kube: KubeClient,
  { namespace, image }: { namespace: string; image: string },
  request: Request,
  wait: Wait,
): Promise<Answer> {
  if ((request.body?.length ?? 0) > MAX_BODY_KIB * 1024)
    throw new UsageError(`a function without a route can be sent at most ${MAX_BODY_KIB} KiB`);
  const value = Buffer.from(JSON.stringify({ ...request, body: request.body?.toString("base64") })).toString("hex");
  const client = { name: "client", image, command: ["node", "-e", CLIENT], env: [{ name: "REQUEST", value }] };
  const containers = [{ ...client, securityContext: RESTRICTED }];
  const { metadata } = await kube.create(pods, {
    metadata: { namespace, generateName: "invoke-" },
    spec: { restartPolicy: "Never", automountServiceAccountToken: false, containers },
  });
  try {
    const hasEnded = (pod: Pod | undefined): true | undefined =>
      !pod || ["Succeeded", "Failed"].includes(pod.status?.phase ?? "") || undefined;
    if (!(await follow(kube, pods, metadata, hasEnded, wait)))
      throw new Error(`no answer for ${wait.timeoutMs / 1000}s`);
    const { error, ...answer } = JSON.parse(await kube.requestText({ path: `${pathOf(pods, metadata)}/log` }));
    if (error) throw new Error(error);
    return { ...answer, body: Buffer.from(answer.body, "base64") };
  } catch (cause) {
    wait.signal.throwIfAborted();
    throw new Error(`cannot invoke ${request.url} from a Pod`, { cause });
  } finally {
    await unlessUnavailable(kube.delete(pods, metadata));
  }
}
