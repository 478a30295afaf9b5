import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type FollowedFile, followFile } from "../util/follow-file.ts";
import type { ApiRequest } from "./services.ts";

/** Holds what an environment itself runs in a cluster. */
export const HELPER_NAMESPACE = "func-conformance-system";

const PLATFORM_NAMESPACES = [
  "kube-system",
  "local-path-storage",
  "tekton-pipelines",
  "tekton-pipelines-resolvers",
  "knative-serving",
  "knative-eventing",
  "kourier-system",
  HELPER_NAMESPACE,
];

const SUBJECTS = ["system:serviceaccounts"];
/** Their bodies hold credentials, or say nothing. */
const WITHOUT_BODY = [
  { group: "", resources: ["secrets", "serviceaccounts/token"] },
  { group: "authentication.k8s.io" },
  { group: "coordination.k8s.io" },
];

const POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitManagedFields: true,
  omitStages: ["RequestReceived"],
  rules: [
    { level: "None", userGroups: PLATFORM_NAMESPACES.map((name) => `system:serviceaccounts:${name}`) },
    { level: "Metadata", userGroups: SUBJECTS, resources: WITHOUT_BODY },
    { level: "Request", userGroups: SUBJECTS, verbs: ["create", "update", "patch", "delete"] },
    { level: "Metadata", userGroups: SUBJECTS },
  ],
};

/** The API server's flags, for the directory as it sees it. */
export function auditFlags(dir: string): Record<string, string> {
  return {
    "audit-policy-file": `${dir}/audit-policy.json`,
    "audit-log-path": `${dir}/audit.log`,
    "audit-log-mode": "blocking",
    // In megabytes. It would otherwise rotate the file away from its reader.
    "audit-log-maxsize": "1000000",
  };
}

/** Prepares the policy and the log in a directory, and follows the log. Call it before the API server starts. */
export async function followAuditLog(dir: string, observe: (request: ApiRequest) => void): Promise<FollowedFile> {
  await writeFile(join(dir, "audit-policy.json"), JSON.stringify(POLICY));
  // Created here so that it stays ours when the API server runs as root.
  return followFile(join(dir, "audit.log"), (line) => parseAuditLine(line).forEach(observe));
}

interface AuditEvent {
  stage: string;
  verb: string;
  requestURI?: string;
  requestReceivedTimestamp: string;
  user: { username: string };
  objectRef?: { apiGroup?: string; resource?: string; subresource?: string; namespace?: string; name?: string };
  requestObject?: unknown;
  responseStatus?: { code?: number };
}

function parseAuditLine(line: string): ApiRequest[] {
  // An API server that was killed in mid-write leaves half an event in front of its successor's first.
  const start = line.lastIndexOf('{"kind":"Event","apiVersion":"audit.k8s.io/');
  if (start < 0) return [];
  const event = JSON.parse(line.slice(start)) as AuditEvent;
  const { apiGroup = "", resource = "", subresource, namespace = "", name } = event.objectRef ?? {};
  // Long requests are logged when they start and again when they end.
  const long = event.verb === "watch" || ["log", "exec", "attach", "portforward", "proxy"].includes(subresource ?? "");
  if (event.stage !== (long ? "ResponseStarted" : "ResponseComplete")) return [];
  return [
    {
      source: "api",
      time: Date.parse(event.requestReceivedTimestamp),
      scope: namespace,
      user: event.user.username,
      verb: event.verb,
      group: apiGroup,
      resource: subresource ? `${resource}/${subresource}` : resource,
      ...(name ? { name } : {}),
      status: event.responseStatus?.code ?? 0,
      ...(event.requestObject ? { body: event.requestObject } : {}),
      ...(fillsCache(event) ? { fillsCache: true } : {}),
    },
  ];
}

function fillsCache({ verb, requestURI = "", responseStatus }: AuditEvent): boolean {
  if (responseStatus?.code === 403) return false;
  const isWhole = !/[?&](label|field)Selector=[^&]/.test(requestURI);
  return isWhole && (verb === "watch" || (verb === "list" && /[?&]resourceVersion=/.test(requestURI)));
}
