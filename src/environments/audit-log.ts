import { open, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import split from "split2";
import type { ApiRequest } from "./services.ts";

/** Holds what an environment itself runs in a cluster. */
export const HELPER_NAMESPACE = "func-conformance-system";

const PLATFORM_NAMESPACES = [
  "kube-system",
  "local-path-storage",
  "tekton-pipelines",
  "tekton-pipelines-resolvers",
  "knative-serving",
  "kourier-system",
  HELPER_NAMESPACE,
];

// Metadata only: bodies would put Secrets in the log.
const POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [
    { level: "None", userGroups: PLATFORM_NAMESPACES.map((name) => `system:serviceaccounts:${name}`) },
    { level: "Metadata", userGroups: ["system:serviceaccounts"] },
  ],
};

const POLL_MS = 100;
const LINE_LIMIT = 4 * 1024 * 1024;

export interface AuditLog extends AsyncDisposable {
  /** Resolves once all that the API server has logged so far has been passed on. */
  flush(): Promise<void>;
}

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
export async function followAuditLog(dir: string, observe: (request: ApiRequest) => void): Promise<AuditLog> {
  await writeFile(join(dir, "audit-policy.json"), JSON.stringify(POLICY));
  // Created here so that it stays ours when the API server runs as root.
  const file = await open(join(dir, "audit.log"), "a+", 0o600);
  const buffer = Buffer.alloc(256 * 1024);
  let position = 0;
  const lines = split((line) => parseAuditLine(line).forEach(observe), { maxLength: LINE_LIMIT });
  // A write reports its own failure.
  const write = promisify<Buffer, void>(lines.on("error", () => {}).write.bind(lines));

  const drain = async (): Promise<void> => {
    for (;;) {
      const { bytesRead } = await file.read(buffer, 0, buffer.length, position);
      if (bytesRead === 0) return;
      position += bytesRead;
      await write(buffer.subarray(0, bytesRead));
    }
  };
  // A failure stays in the chain, so that every later flush reports it.
  let reading = Promise.resolve();
  const flush = (): Promise<void> => {
    reading = reading.then(drain);
    return reading;
  };
  const timer = setInterval(() => flush().catch(() => {}), POLL_MS).unref();

  return {
    flush,
    [Symbol.asyncDispose]: async () => {
      clearInterval(timer);
      await flush().finally(() => file.close());
      await promisify(lines.end.bind(lines))().catch(() => {}); // The last line may be half an event.
    },
  };
}

interface AuditEvent {
  stage: string;
  verb: string;
  requestReceivedTimestamp: string;
  user: { username: string };
  objectRef?: { apiGroup?: string; resource?: string; subresource?: string; namespace?: string; name?: string };
  responseStatus?: { code?: number };
}

function parseAuditLine(line: string): ApiRequest[] {
  // An API server that was killed in mid-write leaves half an event in front of its successor's first.
  const start = line.lastIndexOf('{"kind":"Event"');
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
    },
  ];
}
