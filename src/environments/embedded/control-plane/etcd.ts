import { type Component, startComponent } from "./component.ts";

// Unix sockets in the private directory, which etcd wants named like host:port. etcd asks for no credentials, so on a
// TCP port any local user could write to the cluster. Relative names stay within the limit on a socket's path.
export const ETCD_URL = "unix://etcd-client:0";
const PEER_URL = "unix://etcd-peer:0";

export function startEtcd(file: string, dir: string): Component {
  const flags = {
    "data-dir": "etcd",
    "listen-client-urls": ETCD_URL,
    "advertise-client-urls": ETCD_URL,
    "listen-peer-urls": PEER_URL,
    "initial-advertise-peer-urls": PEER_URL,
    "initial-cluster": `default=${PEER_URL}`,
    "unsafe-no-fsync": "true",
    // A lone member still waits for one election.
    "heartbeat-interval": "20",
    "election-timeout": "100",
    // Until a snapshot, every write stays in memory.
    "snapshot-count": "1000",
    logger: "zap",
    "log-level": "error",
  };
  return startComponent(file, flags, dir);
}
