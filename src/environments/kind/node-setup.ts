import { PUBLIC_REGISTRIES } from "../settings.ts";
import { REGISTRY_HOSTS_DIR } from "./cluster.ts";
import { type Engine, engineRun } from "./engine.ts";

export interface NodeSetup {
  /** The relay's IP address. */
  relay: string;
  registryPort: number;
  /** The block of other ports that lead to the relay. */
  pool: { first: number; last: number };
  mirror: URL | undefined;
}

const PLUGIN = "func-conformance-loopback";
const REDIRECT = `/usr/local/bin/${PLUGIN}`;

// First in the chain, so it has no earlier result to pass on.
const CNI_PLUGIN = `#!/bin/sh
version=$(sed -n 's/.*"cniVersion": *"\\([^"]*\\)".*/\\1/p')
case $CNI_COMMAND in
  ADD) nsenter --net="$CNI_NETNS" ${REDIRECT} >&2 && echo '{"cniVersion":"'"$version"'"}' ;;
  VERSION) echo '{"cniVersion":"1.0.0","supportedVersions":["0.3.1","0.4.0","1.0.0"]}' ;;
esac
`;

/**
 * Makes the gateways' ports on `localhost` lead to the relay, on a node and in every pod that starts there from now on.
 * Tekton, Knative and the subjects therefore run as they were released, and one image name works everywhere.
 */
export async function setUpNode(engine: Engine, node: string, setup: NodeSetup, signal: AbortSignal): Promise<void> {
  const shell = (script: string): Promise<string> =>
    engineRun(engine, ["exec", "-i", node, "sh", "-e"], signal, script);
  const network = JSON.parse(await shell(`cd /etc/cni/net.d; until cat *.conflist 2>/dev/null; do sleep 0.2; done`));
  const local = `localhost:${setup.registryPort}`;
  const files = {
    [REDIRECT]: redirectScript(setup),
    [`/opt/cni/bin/${PLUGIN}`]: CNI_PLUGIN,
    [`${REGISTRY_HOSTS_DIR}/${local}/hosts.toml`]: `server = "http://${local}"\n[host."http://${local}"]\n`,
    ...mirrorFiles(setup.mirror),
    // containerd uses the first file by name.
    "/etc/cni/net.d/00-func-conformance.conflist": JSON.stringify({
      ...network,
      plugins: [{ type: PLUGIN }, ...network.plugins],
    }),
  };
  const writes = Object.entries(files).map(
    ([path, content]) => `put '${path}' ${Buffer.from(content).toString("base64")}`,
  );
  await shell(`put() { mkdir -p "\${1%/*}"; echo "$2" | base64 -d >"$1.new"; chmod 755 "$1.new"; mv "$1.new" "$1"; }
${writes.join("\n")}
${REDIRECT}
until crictl info | grep -q ${PLUGIN}; do sleep 0.2; done`);
}

function redirectScript({ relay, registryPort, pool }: NodeSetup): string {
  const nat = "iptables -w -t nat";
  const ports = [registryPort, `${pool.first}:${pool.last}`];
  return `#!/bin/sh -e
echo 1 >/proc/sys/net/ipv4/conf/all/route_localnet
${ports.map((port) => `${nat} -I OUTPUT -d 127.0.0.1 -p tcp --dport ${port} -j DNAT --to-destination ${relay}`).join("\n")}
${nat} -I POSTROUTING -s 127.0.0.1 -d ${relay} -j MASQUERADE
`;
}

function mirrorFiles(mirror: URL | undefined): Record<string, string> {
  if (!mirror) return {};
  const api = JSON.stringify(`${mirror.origin}/v2${mirror.pathname.replace(/\/$/, "")}`);
  const redirect = `[host.${api}]\ncapabilities = ["pull", "resolve"]\noverride_path = true\n`;
  return {
    ...Object.fromEntries(PUBLIC_REGISTRIES.map((host) => [`${REGISTRY_HOSTS_DIR}/${host}/hosts.toml`, redirect])),
    [`${REGISTRY_HOSTS_DIR}/${mirror.host}/hosts.toml`]: `server = "${mirror.origin}"\n[host."${mirror.origin}"]\n`,
  };
}
