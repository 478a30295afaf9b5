/** A request that went through the proxy, in the words of RBAC. */
export interface ProxiedCall {
  time: number;
  verb: "get" | "list" | "watch" | "create" | "update" | "patch" | "delete";
  /** With any subresource: `functions/status`. Empty for discovery. */
  resource: string;
  namespace?: string | undefined;
  name?: string | undefined;
  /** It asks for a change that lasts. Leases, Events, reviews and dry runs do not count. */
  write: boolean;
  /** 0 until it is answered. */
  status: number;
  /** How long the client waited for the answer, or until it gave up. */
  waitedMs?: number;
  /** The proxy made up the answer. */
  injected?: boolean;
  /** The Warning headers of the answer. */
  warnings?: string[] | undefined;
}

const PATH =
  /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+)(?=\/(?!status$|finalize$)))?\/([^/]+)(?:\/([^/]+)(\/[^/]+)?)?/;
const WRITE_VERBS: Record<string, ProxiedCall["verb"]> = {
  POST: "create",
  PUT: "update",
  PATCH: "patch",
  DELETE: "delete",
};

export function describeCall(method: string, { pathname, searchParams }: URL): ProxiedCall {
  const [, namespace, plural = "", name, subresource = ""] = PATH.exec(pathname) ?? [];
  const watches = ["true", "1"].includes(searchParams.get("watch") ?? "");
  const verb = WRITE_VERBS[method] ?? (watches ? "watch" : plural && !name ? "list" : "get");
  const lasts = !/^(leases|events|.*reviews)$/.test(plural) && !searchParams.has("dryRun");
  const write = method in WRITE_VERBS && lasts;
  return { time: Date.now(), verb, resource: plural + subresource, namespace, name, write, status: 0 };
}

const REASONS: Record<number, string> = {
  409: "Conflict",
  422: "Invalid",
  410: "Expired",
  429: "TooManyRequests",
  500: "InternalError",
  503: "ServiceUnavailable",
};

/** The Status object with which an API server refuses. */
export function statusObject(code: number): object {
  const reason = REASONS[code] ?? "";
  const message = code === 410 ? "too old resource version" : `${reason || code} (injected by func-conformance)`;
  return { apiVersion: "v1", kind: "Status", metadata: {}, status: "Failure", code, reason, message };
}
