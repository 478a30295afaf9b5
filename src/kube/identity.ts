import { readFile } from "node:fs/promises";
import type { RequestOptions } from "node:https";
import type { KubeConfig } from "@kubernetes/client-node";
import type { Env } from "../process/group.ts";
import type { Issued } from "./exec-plugin.ts";
import type { Entries, Plugin } from "./kubeconfig-file.ts";
import type { InUse } from "./kubeconfig-use.ts";

/** Puts a context's credentials, and its cluster's authority, on requests as client-go does. */
export class Identity {
  readonly #entries: Entries;
  readonly #current: InUse;
  readonly #env: Env;
  #issued: Promise<Issued> | undefined;
  #library: Promise<KubeConfig> | undefined;

  constructor(entries: Entries, current: InUse, env: Env) {
    this.#entries = entries;
    this.#current = current;
    this.#env = env;
  }

  /** If a plugin gave the credentials, it resolves with a function to call when the server has refused them. */
  async apply(options: RequestOptions): Promise<(() => void) | undefined> {
    const { cluster, user } = this.#current;
    Object.assign(options, {
      ca: await pem(cluster.caFile, cluster.caData),
      ...((user.certFile || user.certData) && {
        cert: await pem(user.certFile, user.certData),
        key: await pem(user.keyFile, user.keyData),
      }),
      ...(cluster.skipTLSVerify && { rejectUnauthorized: false }),
      ...(cluster.tlsServerName && { servername: cluster.tlsServerName }),
      ...(user.username && { auth: `${user.username}:${user.password ?? ""}` }),
    });
    if (user.authProvider) {
      this.#library ??= import("./library-config.ts").then(({ libraryConfig }) => libraryConfig(this.#entries));
      await (await this.#library).applyToHTTPSOptions(options);
    }
    const headers = Object.assign(options.headers ?? {}, user.impersonation);
    const present = (token: string | undefined): void => {
      if (token) Object.assign(headers, { Authorization: `Bearer ${token.trim()}` });
    };
    present(user.tokenFile ? await readToken(user.tokenFile, user.token) : user.token);
    if (!user.plugin || user.tokenFile || user.token || user.username || options.cert) return undefined;

    const { pending, issued } = await this.#issue(user.plugin);
    present(issued.token);
    if (issued.clientCertificateData) {
      Object.assign(options, { cert: issued.clientCertificateData, key: issued.clientKeyData });
    }
    return () => this.#forget(pending);
  }

  /** Credentials with no expiry last until they are refused. Requests at the same time share one run of the plugin. */
  async #issue(plugin: Plugin): Promise<{ pending: Promise<Issued>; issued: Issued }> {
    const isNew = !this.#issued;
    const { cluster } = this.#current;
    this.#issued ??= import("./exec-plugin.ts").then(({ runPlugin }) => runPlugin(plugin, cluster, this.#env));
    const pending = this.#issued;
    const issued = await pending.catch((error) => {
      this.#forget(pending);
      throw error;
    });
    if (isNew || !(Date.parse(issued.expirationTimestamp ?? "") <= Date.now())) return { pending, issued };
    this.#forget(pending);
    return this.#issue(plugin);
  }

  #forget(pending: Promise<Issued>): void {
    if (this.#issued === pending) this.#issued = undefined;
  }
}

async function pem(file: string | undefined, base64: string | undefined): Promise<Buffer | undefined> {
  if (file) return readFile(file);
  return base64 ? Buffer.from(base64, "base64") : undefined;
}

// Read for each request, since whoever writes the file also replaces it.
async function readToken(file: string, fallback: string | undefined): Promise<string> {
  try {
    const token = await readFile(file, "utf8");
    if (token.trim() === "") throw new Error(`${file} is empty`);
    return token;
  } catch (cause) {
    if (fallback) return fallback;
    throw new Error("cannot read the kubeconfig's tokenFile", { cause });
  }
}
