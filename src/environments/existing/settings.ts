import { parseImageReference } from "../../oci/reference.ts";
import type { Env } from "../../process/group.ts";
import { UsageError } from "../../util/errors.ts";
import type { Account } from "../services.ts";
import { accountSetting, baseImages, httpUrl, matching, setting, wholeNumber } from "../settings.ts";

export interface ExistingSettings {
  context: string;
  /** By default the context is looked up where kubectl looks. */
  kubeconfig: string | undefined;
  /** A host, with or without a path. */
  registry: string;
  registryAccount: Account | undefined;
  /** The user's git server. Without it, the run serves git itself at `gitHost`. */
  gitServer: { url: URL; account: Account } | undefined;
  gitHost: string | undefined;
  gitPort: number | undefined;
  ingress: string | undefined;
  /** Whether scenarios may change CRDs and cluster-wide settings. */
  disposable: boolean;
}

export function readSettings(env: Env): ExistingSettings {
  const context = setting(env, "CONTEXT", String);
  const registry = setting(env, "REGISTRY", registryPath);
  if (!context || !registry) {
    const missing = [
      context ? "" : "\n  --context NAME (FUNC_CONFORMANCE_CONTEXT); the current context is never assumed",
      registry
        ? ""
        : "\n  --registry HOST/PATH (FUNC_CONFORMANCE_REGISTRY), which this machine and the cluster can reach",
    ];
    throw new UsageError(`--env existing needs${missing.join("")}`);
  }
  // So that a bad name is refused before the cluster is touched.
  baseImages(env);
  return {
    context,
    kubeconfig: setting(env, "KUBECONFIG", String),
    registry,
    registryAccount: accountSetting(env, "REGISTRY"),
    gitServer: gitServer(env),
    gitHost: setting(env, "GIT_HOST", matching(/^[\w.-]+$/, "a host name or an IPv4 address, without a port")),
    gitPort: setting(env, "GIT_PORT", wholeNumber(1, 65535)),
    ingress: setting(env, "INGRESS", matching(/^([\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i, "HOST:PORT")),
    disposable: setting(env, "DISPOSABLE", matching(/^(true|false)$/, "true or false")) === "true",
  };
}

function registryPath(text: string): string {
  if (/:\/\/|@/.test(text)) throw new Error("expected HOST or HOST/PATH, without a scheme or credentials");
  const path = text.replace(/\/+$/, "");
  const { host } = parseImageReference(`${path}/project/image`);
  if (path.split("/")[0] !== host) throw new Error(`"${text}" does not start with a registry's host`);
  return path;
}

function gitServer(env: Env): ExistingSettings["gitServer"] {
  const [url, account] = [setting(env, "GIT_URL", httpUrl), accountSetting(env, "GIT")];
  if (url && account) return { url, account };
  if (!url && !account) return undefined;
  throw new UsageError(
    "FUNC_CONFORMANCE_GIT_URL, FUNC_CONFORMANCE_GIT_USERNAME and FUNC_CONFORMANCE_GIT_PASSWORD go together",
  );
}
