// What client-go demands of the entries that are used, and which parts of them it then uses.
import { accessSync, constants, readFileSync } from "node:fs";
import { currentOf, type Entries, type FullCluster, type FullUser, type Plugin } from "./kubeconfig-file.ts";

export interface InUse {
  server: URL;
  cluster: FullCluster;
  user: FullUser;
}

/** Each fault, after whether it is there. */
type Faults = [unknown, string][];

const PLUGIN_VERSIONS = ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"];
/** The last two are gone from kubectl, but the library still has them. */
const AUTH_PROVIDERS = ["oidc", "gcp", "azure"];

/** Where kubectl would turn to localhost:8080 for want of a server, this throws: nobody pointed it there. */
export function entriesInUse(config: Entries): InUse {
  const { context, cluster, user = { name: "" } } = currentOf(config);
  const name = config.currentContext;
  if (!context) throw new Error(`the kubeconfig has no ${name ? `context "${name}"` : "current-context"}`);
  if (!cluster) throw new Error(`the kubeconfig has no cluster for context "${name}"`);
  const server = URL.canParse(cluster.server) ? new URL(cluster.server) : undefined;
  if (!server || !["http:", "https:"].includes(server.protocol)) {
    throw new Error(`the server of the cluster "${cluster.name}" is ${cluster.server ? "not an HTTP URL" : "missing"}`);
  }
  const secure = server.protocol === "https:";
  refuse(`cluster "${cluster.name}"`, clusterFaults(cluster, secure));
  refuse(`user "${user.name}"`, [
    ...userFaults(user, secure),
    ...(user.plugin ? pluginFaults(user.plugin, secure) : []),
  ]);
  // Credentials never travel in clear, and a plugin is not even asked for them.
  return { server, cluster, user: secure ? user : { name: user.name, impersonation: user.impersonation ?? {} } };
}

function refuse(entry: string, faults: Faults): void {
  const found = faults.find(([isThere]) => isThere);
  if (found) throw new Error(`the kubeconfig's ${entry} ${found[1]}`);
}

function clusterFaults({ caFile, caData, skipTLSVerify }: FullCluster, secure: boolean): Faults {
  const authority = caFile && isReadable(caFile) ? readFileSync(caFile) : Buffer.from(caData ?? "", "base64");
  return [
    ...pemFaults("certificate-authority", caFile, caData),
    [secure && skipTLSVerify && (caFile || caData), "has both a certificate authority and insecure-skip-tls-verify"],
    [
      secure && authority.length > 0 && !authority.includes("-----BEGIN CERTIFICATE-----"),
      "has a certificate authority that is not PEM; kubectl config view leaves it out unless given --raw",
    ],
  ];
}

function userFaults(user: FullUser, secure: boolean): Faults {
  const { certFile, certData, keyFile, keyData, impersonation = {} } = user;
  const certificateFaults = (): Faults => [
    ...pemFaults("client-certificate", certFile, certData),
    ...pemFaults("client-key", keyFile, keyData),
    [!keyFile && !keyData, "has a client certificate but no client-key"],
  ];
  return [
    ...(certFile || certData ? certificateFaults() : []),
    [user.token && (user.username || user.password), "has both a token and a user name or password"],
    [secure && user.tokenFile && user.username, "has both a tokenFile and a user name"],
    [user.plugin && user.authProvider, "has both exec and auth-provider"],
    [
      secure && user.authProvider && !AUTH_PROVIDERS.includes(user.authProvider.name),
      `has an auth-provider whose name is none of ${AUTH_PROVIDERS.join(", ")}`,
    ],
    [
      Object.keys(impersonation).length > 0 && !impersonation["Impersonate-User"],
      "has as-uid, as-groups or as-user-extra, but no as",
    ],
  ];
}

function pluginFaults({ command, apiVersion, env, interactiveMode }: Plugin, secure: boolean): Faults {
  return [
    [!command, "has an exec with no command"],
    [
      secure ? !PLUGIN_VERSIONS.includes(apiVersion) : !apiVersion,
      `has an exec whose apiVersion is not ${PLUGIN_VERSIONS.join(" or ")}`,
    ],
    [env.some(({ name }) => !name), "has an exec with a variable that has no name"],
    [
      !["Never", "IfAvailable", "Always"].includes(interactiveMode),
      "has an exec whose interactiveMode is not Never, IfAvailable or Always",
    ],
  ];
}

function pemFaults(field: string, file: string | undefined, data: string | undefined): Faults {
  return [
    [file && data, `has both ${field} and ${field}-data`],
    [file && !isReadable(file), `has a ${field} that cannot be read: ${file}`],
  ];
}

function isReadable(file: string): boolean {
  try {
    accessSync(file, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}
