import type { RegistryRequest } from "../../services.ts";

/** What a request asks of a registry. */
export interface Route extends Pick<RegistryRequest, "action" | "target" | "repository" | "reference"> {
  /** A step of a blob upload, whose digest is known only at the last. */
  upload?: boolean;
}

const CONTENT =
  /^\/v2\/([a-z0-9][a-z0-9._/-]*)\/(?:(blobs\/uploads)\/[\w=-]*|(blobs|manifests)\/([\w.:-]+)|tags\/list)$/;

/** Anything else, such as the catalogue, is a pull of nothing. */
export function routeOf(method: string, { pathname, searchParams }: URL): Route {
  if (pathname === "/v2/" || pathname === "/v2") return { action: "ping" };
  if (pathname === "/token") {
    return { action: "token", repository: scopesOf(searchParams)[0]?.repository };
  }
  const [, repository, upload, kind, reference] = CONTENT.exec(pathname.replace(/%3A/gi, ":")) ?? [];
  if (!repository) return { action: "pull" };
  if (upload) {
    const digest = searchParams.get("digest") ?? searchParams.get("mount") ?? undefined;
    return { action: "push", target: "blob", repository, reference: digest, upload: true };
  }
  const action = method === "GET" || method === "HEAD" ? "pull" : "push";
  return { action, repository, reference, target: kind === "blobs" ? "blob" : kind ? "manifest" : "tags" };
}

export interface Scope {
  repository: string;
  actions: string[];
}

/** The rights that a token request asks for. */
export function scopesOf(parameters: URLSearchParams): Scope[] {
  return parameters
    .getAll("scope")
    .flatMap((scopes) => scopes.split(" "))
    .map((scope) => scope.split(":"))
    .filter(([type]) => type === "repository")
    .map(([, repository = "", actions = ""]) => ({ repository, actions: actions.split(",") }));
}

export function clientOf(userAgent = ""): RegistryRequest["client"] {
  if (/^knative\/\S* \(serving\)/.test(userAgent)) return "resolver";
  return /^(containerd|cri-o)\//.test(userAgent) ? "runtime" : "other";
}

const CODES: Record<number, string> = {
  401: "UNAUTHORIZED",
  403: "DENIED",
  405: "UNSUPPORTED",
  429: "TOOMANYREQUESTS",
};

export function errorBody(status: number, message: string, code?: string): { type: string; text: string } {
  const errors = [{ code: code ?? CODES[status] ?? "UNKNOWN", message }];
  return { type: "application/json", text: JSON.stringify({ errors }) };
}
