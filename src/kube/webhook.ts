// Mutating admission webhooks that this process serves on loopback.

import { createServer, type Server } from "node:https";
import { json } from "node:stream/consumers";
import { type KubeObject, resource } from "./objects.ts";

export const webhookConfigurations = resource<KubeObject & { webhooks: object[] }>(
  "admissionregistration.k8s.io/v1",
  "MutatingWebhookConfiguration",
  "mutatingwebhookconfigurations",
);

/** For servers that the API server calls. It does not repeat a call that crosses with the close of an idle connection. */
export const NEVER_HANGS_UP = { keepAliveTimeout: 0, headersTimeout: 0, requestTimeout: 0 };

/** A JSON patch, which may be empty, or why the object is refused. */
export type Decision = { patch: object[] } | { refusal: string };

export function webhookServer<Request>(
  tls: { cert: string; key: string },
  decide: (request: Request) => Decision | Promise<Decision>,
): Server {
  return createServer({ ...tls, ...NEVER_HANGS_UP }, (incoming, outgoing) => {
    json(incoming)
      .then(async (body) => {
        const { request } = body as { request: Request & { uid: string } };
        const response = { uid: request.uid, ...responseTo(await decide(request)) };
        outgoing.setHeader("content-type", "application/json");
        outgoing.end(JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response }));
      })
      .catch(() => outgoing.writeHead(400).end());
  });
}

function responseTo(decision: Decision): object {
  if ("refusal" in decision)
    return { allowed: false, status: { code: 400, reason: "BadRequest", message: decision.refusal } };
  if (decision.patch.length === 0) return { allowed: true };
  const patch = Buffer.from(JSON.stringify(decision.patch)).toString("base64");
  return { allowed: true, patchType: "JSONPatch", patch };
}

/** The fields of a webhook that lead to such a server. `ca` is PEM. */
export function servedAt({ port, ca }: { port: number; ca: string }): object {
  return {
    clientConfig: { url: `https://127.0.0.1:${port}/`, caBundle: Buffer.from(ca).toString("base64") },
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    timeoutSeconds: 30,
  };
}
