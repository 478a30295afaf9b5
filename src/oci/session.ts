import { RegistryError, UntrustedRegistry } from "./errors.ts";
import { isLoopbackHost, type Repository } from "./reference.ts";
import { discard, type Request, type Response, type Transport } from "./transport.ts";

export type Credentials =
  | { username: string; password: string }
  /** An OAuth2 refresh token, which is exchanged at the registry's token service. */
  | { identityToken: string }
  /** A bearer token that the registry takes as it is. */
  | { registryToken: string };

export type CredentialSource = (repository: Repository) => Credentials | undefined | Promise<Credentials | undefined>;

interface Challenge {
  scheme: "basic" | "bearer";
  parameters: Record<string, string>;
}

export interface Endpoint {
  url: URL;
  challenge: Challenge | undefined;
}

/** Finds out, without credentials, whether a host speaks HTTPS and how it wants callers to authenticate. */
export async function discover(transport: Transport, host: string): Promise<Endpoint> {
  const address = host === "docker.io" ? "registry-1.docker.io" : host;
  const ping = async (scheme: string): Promise<Endpoint> => {
    const url = new URL(`${scheme}://${address}/v2/`);
    const response = await transport.send({ method: "GET", url });
    if (response.status !== 200 && response.status !== 401) throw await transport.refusal(response, "reach /v2/");
    discard(response);
    return { url, challenge: challengeOf(response, url) };
  };
  if (!transport.allowsHttp(host)) return ping("https");

  // Nobody can listen in on loopback, where TLS is rare and would cost every short-lived process a handshake.
  const [first, second] = isLoopbackHost(host) ? ["http", "https"] : ["https", "http"];
  try {
    return await ping(first);
  } catch (error) {
    if (!(error instanceof RegistryError) || error instanceof UntrustedRegistry) throw error;
    return ping(second).catch((other: unknown) => {
      const saysMore = other instanceof RegistryError && (other.status || other instanceof UntrustedRegistry);
      throw saysMore ? other : error;
    });
  }
}

/** Requests to one repository with one set of rights. */
export class Session {
  readonly #transport: Transport;
  readonly #base: URL;
  readonly #credentials: Credentials | undefined;
  readonly #scopes: string[];
  #challenge: Challenge | undefined;
  #header: Promise<string | undefined> | undefined;

  constructor(transport: Transport, endpoint: Endpoint, credentials: Credentials | undefined, scopes: string[]) {
    this.#transport = transport;
    this.#base = endpoint.url;
    this.#challenge = endpoint.challenge;
    this.#credentials = credentials;
    this.#scopes = scopes;
  }

  /** `path` is relative to /v2/. A 401 is answered once, since tokens expire and open registries have closed parts. */
  async send(path: string | URL, request: Omit<Request, "url">): Promise<Response> {
    const url = new URL(path, this.#base);
    const attempt = async (header: string | undefined): Promise<Response> =>
      this.#transport.send({
        ...request,
        url,
        authorization: header ? { origin: this.#base.origin, value: header } : undefined,
      });

    const sent = await this.#authorization();
    const response = await attempt(sent);
    const challenge = challengeOf(response, this.#base);
    if (!challenge || (challenge.scheme === "basic" && (sent || !this.#credentials))) return response;
    discard(response);
    this.#challenge = challenge;
    this.#header = undefined;
    return attempt(await this.#authorization());
  }

  #authorization(): Promise<string | undefined> {
    this.#header ??= this.#authenticate().catch((error: unknown) => {
      this.#header = undefined;
      throw error;
    });
    return this.#header;
  }

  async #authenticate(): Promise<string | undefined> {
    const credentials = this.#credentials;
    if (!this.#challenge) return undefined;
    if (credentials && "registryToken" in credentials) return `Bearer ${credentials.registryToken}`;
    const basic =
      credentials && "password" in credentials
        ? `Basic ${Buffer.from(`${credentials.username}:${credentials.password}`).toString("base64")}`
        : undefined;
    if (this.#challenge.scheme === "basic") return basic;

    const { realm = "", service } = this.#challenge.parameters;
    const url = this.#transport.resolve(realm, this.#base);
    const query = new URLSearchParams(service ? { service } : {});
    if (credentials && "identityToken" in credentials) {
      query.set("grant_type", "refresh_token");
      query.set("refresh_token", credentials.identityToken);
      query.set("client_id", "func-conformance");
      query.set("scope", this.#scopes.join(" "));
      const headers = { "content-type": "application/x-www-form-urlencoded" };
      // The secret is in the body, so no redirect is followed.
      return this.#token(
        await this.#transport.sendOnce({ method: "POST", url, headers, body: Buffer.from(`${query}`) }),
      );
    }
    for (const scope of this.#scopes) query.append("scope", scope);
    for (const [name, value] of query) url.searchParams.append(name, value);
    const authorization = basic ? { origin: url.origin, value: basic } : undefined;
    return this.#token(await this.#transport.send({ method: "GET", url, authorization }));
  }

  async #token(response: Response): Promise<string> {
    if (response.status !== 200) {
      throw await this.#transport.refusal(response, `get a token for ${this.#scopes.join(" ")}`);
    }
    const text = String(await this.#transport.read(response));
    try {
      const { token, access_token } = JSON.parse(text);
      const value = token || access_token;
      if (typeof value === "string" && /^[!-~]+$/.test(value)) return `Bearer ${value}`;
    } catch {
      // The parser's message would quote the answer, which may hold a secret.
    }
    throw new RegistryError("content", response.url.host, "its token service sent no token");
  }
}

/** Only the registry itself may ask for credentials, and not a host that it redirected to. */
function challengeOf({ status, url, message }: Response, registry: URL): Challenge | undefined {
  if (status !== 401 || url.origin !== registry.origin) return undefined;
  const header = message.headers["www-authenticate"] ?? "";
  const bearer = /(?:^|,)\s*bearer\s(.*)/i.exec(header)?.[1];
  if (bearer === undefined) return /(^|,)\s*basic\b/i.test(header) ? { scheme: "basic", parameters: {} } : undefined;
  const parameters: Record<string, string> = {};
  for (const [, name = "", quoted, bare] of bearer.matchAll(/\b(\w+)=(?:"([^"]*)"|([^\s,]*))/g)) {
    parameters[name.toLowerCase()] ??= quoted ?? bare ?? "";
  }
  return { scheme: "bearer", parameters };
}
