import type { IncomingMessage, ServerResponse } from "node:http";
import { newToken } from "../../../credentials/tokens.ts";
import type { RegistryRequest } from "../../services.ts";
import type { Accounts, Caller } from "../accounts.ts";
import { Exchange, readBody } from "../exchange.ts";
import type { Backend } from "./backend.ts";
import { mayAccess, type ProjectState } from "./projects.ts";
import { clientOf, errorBody, type Route, routeOf, type Scope, scopesOf } from "./routes.ts";

/** What all the hosts of a gateway share. */
export interface Shared {
  backend: Backend;
  accounts: Accounts<ProjectState>;
  projects: Map<string, ProjectState>;
  observe: (request: RegistryRequest) => void;
}

/** Who asks and, if they came with a bearer token, what it was issued for. */
interface Identity {
  caller: Caller<ProjectState> | undefined;
  scopes?: Scope[];
}

const MAX_FORM_BYTES = 65_536;

/** One registry as clients see it: the shared host, or that of a single project. */
export class RegistryListener {
  /** `hostname:port`, known once it listens. */
  host = "";
  /** The token service, for a host that challenges with Bearer. */
  realm: string | undefined;
  /** The origin that downloads of blobs are sent on to. */
  storage: string | undefined;
  readonly #shared: Shared;
  readonly #own: ProjectState | undefined;
  readonly #tokens = new Map<string, Identity>();
  readonly #signature = newToken();

  constructor(shared: Shared, own?: ProjectState) {
    this.#shared = shared;
    this.#own = own;
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(`http://registry${request.url}`);
    const form = url.pathname === "/token" && request.method === "POST" ? await readForm(request) : undefined;
    for (const scope of form?.getAll("scope") ?? []) url.searchParams.append("scope", scope);
    const route = routeOf(request.method ?? "GET", url);
    const identity = this.#identify(request, route, form);
    const { caller } = identity;

    const named = this.#shared.projects.get(route.repository?.split("/")[0] ?? "");
    const project = this.#served(route.repository);
    const allowed = this.#allows(identity, route);
    const concerned = this.#own ?? named ?? caller?.account?.owner;
    const auth = caller ? (allowed ? "accepted" : "refused") : "anonymous";
    const exchange = this.#exchange(request, response, { route, caller, auth, project: concerned, host: this.host });

    if (!allowed) return this.#deny(exchange, identity, route);
    if (!(await exchange.survives(concerned?.faults))) return;
    if (route.action === "ping")
      return exchange.answer(200, { "docker-distribution-api-version": "registry/2.0" }, "{}");
    if (route.action === "token") return this.#issueToken(exchange, { caller, scopes: scopesOf(url.searchParams) });
    if (!project) return exchange.refuse(404, "repository name not known to registry", { code: "NAME_UNKNOWN" });
    return this.#serve(exchange, identity, project, route, url);
  }

  /** Stands for the object store to which large registries send downloads. A signed address is its only check. */
  async handleStorage(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(`http://storage${request.url}`);
    const route = routeOf(request.method ?? "GET", url);
    const { authorization } = request.headers;
    const caller = this.#bearerOf(authorization)?.caller ?? this.#shared.accounts.identify(authorization);
    const exchange = this.#exchange(request, response, {
      route: { ...route, action: "redirected" },
      caller,
      auth: caller ? "refused" : "anonymous",
      project: this.#own,
      host: new URL(this.storage ?? "").host,
    });
    const signed = url.searchParams.get("signature") === this.#signature && route.action === "pull";
    if (!signed || !this.#own?.contents.has(`${route.repository}@${route.reference}`)) {
      return exchange.refuse(403, "the address is not signed");
    }
    url.search = "";
    if (await exchange.survives(this.#own.faults)) await this.#shared.backend.pass(exchange, this.#own, route, url);
  }

  async #serve(
    exchange: Exchange<RegistryRequest>,
    identity: Identity,
    project: ProjectState,
    route: Route,
    url: URL,
  ): Promise<void> {
    if (route.target === "blob" && route.action === "push" && !route.upload) {
      return exchange.refuse(405, "blobs cannot be changed or deleted");
    }
    if (route.action === "pull" && route.reference && !project.contents.has(`${route.repository}@${route.reference}`)) {
      return exchange.refuse(404, `${route.target} unknown`, { code: `${route.target?.toUpperCase()}_UNKNOWN` });
    }
    const download = route.target === "blob" && route.action === "pull" && exchange.request.method === "GET";
    if (download && this.storage && identity.caller?.account?.recorded !== false) {
      return exchange.answer(307, { location: `${this.storage}${url.pathname}?signature=${this.#signature}` });
    }

    // A mount that is not allowed becomes an ordinary upload, which tells nothing about the other repository.
    const from = url.searchParams.get("from") ?? "";
    const mountable =
      this.#served(from)?.contents.has(`${from}@${url.searchParams.get("mount")}`) &&
      this.#allows(identity, { action: "pull", repository: from });
    if (!mountable && url.searchParams.has("mount")) url.search = "";
    return this.#shared.backend.pass(exchange, project, route, url);
  }

  /** The project that a repository belongs to, if it exists and is served here. */
  #served(repository: string | undefined): ProjectState | undefined {
    const project = this.#shared.projects.get(repository?.split("/")[0] ?? "");
    return project && !project.removed && this.#isHome(project) ? project : undefined;
  }

  #isHome(project: ProjectState): boolean {
    return this.#own ? project === this.#own : !project.ownHost;
  }

  #identify(request: IncomingMessage, route: Route, form: URLSearchParams | undefined): Identity {
    const { accounts } = this.#shared;
    const { authorization } = request.headers;
    const bearer = this.#bearerOf(authorization);
    let caller = bearer ? bearer.caller : accounts.identify(authorization);
    // An account's password also serves as its identity token.
    if (form?.has("refresh_token")) caller = accounts.check(undefined, form.get("refresh_token") ?? "");
    if (form?.has("password")) caller = accounts.check(form.get("username") ?? "", form.get("password") ?? "");
    const scopes = this.realm && route.action !== "token" ? (bearer?.scopes ?? []) : undefined;
    if (!caller?.account) return { caller, scopes };

    const rightScheme = !scopes || bearer !== undefined;
    const valid = caller.valid && rightScheme && !caller.account.revoked && this.#isHome(caller.account.owner);
    return { caller: { ...caller, valid }, scopes };
  }

  #bearerOf(authorization = ""): Identity | undefined {
    return this.#tokens.get(/^bearer\s+(.*)/i.exec(authorization)?.[1] ?? "");
  }

  #allows({ caller, scopes }: Identity, { action, repository }: Route): boolean {
    if (caller && !caller.valid) return false;
    if (action === "token") return true;
    if (!repository) return caller !== undefined;
    if (scopes && !covers(scopes, repository, action)) return false;
    const project = this.#served(repository);
    // Only someone who has logged in may learn that a repository does not exist.
    return project ? mayAccess(caller, project, action) : caller !== undefined && action === "pull";
  }

  #deny(exchange: Exchange<RegistryRequest>, { caller, scopes }: Identity, { action, repository }: Route): void {
    const tokenFits = !scopes || covers(scopes, repository ?? "", action);
    if (caller?.valid && tokenFits) {
      exchange.refuse(403, "requested access to the resource is denied");
      return;
    }
    const scope = repository ? `,scope="repository:${repository}:${action === "push" ? "pull,push" : "pull"}"` : "";
    const challenge =
      this.realm && action !== "token"
        ? `Bearer realm="${this.realm}",service="${this.host}"${scope}`
        : 'Basic realm="registry"';
    exchange.refuse(401, caller && !caller.valid ? "incorrect username or password" : "authentication required", {
      headers: { "www-authenticate": challenge, "docker-distribution-api-version": "registry/2.0" },
    });
  }

  #issueToken(exchange: Exchange<RegistryRequest>, identity: Identity): void {
    if (!this.realm) {
      exchange.refuse(404, "this registry has no token service");
      return;
    }
    const token = newToken();
    this.#tokens.set(token, identity);
    const body = JSON.stringify({ token, access_token: token, expires_in: 3_600 });
    exchange.answer(200, { "content-type": "application/json" }, body);
  }

  #exchange(
    request: IncomingMessage,
    response: ServerResponse,
    { route, caller, auth, project, host }: Described,
  ): Exchange<RegistryRequest> {
    const { action, target, repository, reference } = route;
    return new Exchange<RegistryRequest>(request, response, {
      seen: {
        source: "registry",
        scope: project?.scope ?? "",
        host,
        project: project?.name,
        repository,
        action,
        target,
        reference,
        method: request.method ?? "",
        client: clientOf(request.headers["user-agent"]),
        username: caller?.username,
        auth,
      },
      observe: caller?.account?.recorded === false ? undefined : this.#shared.observe,
      errorBody,
    });
  }
}

interface Described extends Pick<RegistryRequest, "auth" | "host"> {
  route: Route;
  caller: Caller<ProjectState> | undefined;
  project: ProjectState | undefined;
}

function covers(scopes: Scope[], repository: string, action: string): boolean {
  return scopes.some((scope) => scope.repository === repository && scope.actions.includes(action));
}

async function readForm(request: IncomingMessage): Promise<URLSearchParams> {
  return new URLSearchParams(String(await readBody(request, MAX_FORM_BYTES)));
}
