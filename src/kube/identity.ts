import { readFile } from "node:fs/promises";
import type { RequestOptions } from "node:https";
import type { KubeConfig } from "@kubernetes/client-node";
import type { Env } from "../process/group.ts";
import type { Issued } from "./exec-plugin.ts";
import type { FullUser, Plugin } from "./kubeconfig-file.ts";

/** Puts a context's credentials on requests, as client-go does. The library supplies those that it gets right. */
export class Identity {
  readonly #config: KubeConfig;
  readonly #env: Env;
  #issued: Promise<Issued> | undefined;

  constructor(config: KubeConfig, env: Env) {
    this.#config = config;
    this.#env = env;
  }

  /** If a plugin gave the credentials, it resolves with a function to call when the server has refused them. */
  async apply(options: RequestOptions): Promise<(() => void) | undefined> {
    await this.#config.applyToHTTPSOptions(options);
    const user: Partial<FullUser> = this.#config.getCurrentUser() ?? {};
    const headers = Object.assign(options.headers ?? {}, user.impersonation);
    const present = (token: string | undefined): void => {
      if (token) Object.assign(headers, { Authorization: `Bearer ${token.trim()}` });
    };
    if (user.tokenFile) present(await readToken(user.tokenFile, user.token));
    if (!user.plugin || user.tokenFile || user.token || user.username || options.cert) return undefined;

    const { pending, issued } = await this.#current(user.plugin);
    present(issued.token);
    if (issued.clientCertificateData) {
      Object.assign(options, { cert: issued.clientCertificateData, key: issued.clientKeyData });
    }
    return () => this.#forget(pending);
  }

  /** Credentials with no expiry last until they are refused. Requests at the same time share one run of the plugin. */
  async #current(plugin: Plugin): Promise<{ pending: Promise<Issued>; issued: Issued }> {
    const isNew = !this.#issued;
    this.#issued ??= import("./exec-plugin.ts").then(({ runPlugin }) => runPlugin(plugin, this.#config, this.#env));
    const pending = this.#issued;
    const issued = await pending.catch((error) => {
      this.#forget(pending);
      throw error;
    });
    if (isNew || !(Date.parse(issued.expirationTimestamp ?? "") <= Date.now())) return { pending, issued };
    this.#forget(pending);
    return this.#current(plugin);
  }

  #forget(pending: Promise<Issued>): void {
    if (this.#issued === pending) this.#issued = undefined;
  }
}

// Read for each request, since whoever writes the file also replaces it.
async function readToken(file: string, fallback: string | undefined): Promise<string> {
  try {
    return await readFile(file, "utf8");
  } catch (cause) {
    if (fallback) return fallback;
    throw new Error("cannot read the kubeconfig's tokenFile", { cause });
  }
}
