import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import ssh2 from "ssh2";
import { generateKey } from "../../environments/services/git/ssh.ts";
import { listen } from "../../net/listen.ts";

/** Another address for a repository, on loopback, at which the SSH server can be exchanged for one with another key. */
export interface SshRelay extends AsyncDisposable {
  url: string;
  /** What has reached the other server. A client that checks host keys connects, and never tries to log in. */
  other: { connections: number; logins: number };
  /** From now on, the other server answers each connection for which `when` holds. */
  exchange(when: () => boolean | Promise<boolean>): void;
}

export async function startSshRelay(repositoryUrl: string): Promise<SshRelay> {
  const url = new URL(repositoryUrl);
  const real = { host: url.hostname, port: Number(url.port) };
  const other = { connections: 0, logins: 0 };
  let isExchanged: Parameters<SshRelay["exchange"]>[0] = () => false;
  const otherServer = new ssh2.Server({ hostKeys: [generateKey().private] }, (connection) => {
    other.connections++;
    connection.on("error", () => {}); // A client that distrusts the host key just hangs up.
    connection.on("authentication", (context) => {
      other.logins++;
      context.reject([]);
    });
  });
  const relay = createServer((socket) => {
    socket.on("error", () => {});
    void Promise.resolve(isExchanged()).then(
      (exchanged) => (exchanged ? otherServer.injectSocket(socket) : pipeline(socket, connect(real), socket, () => {})),
      () => socket.destroy(),
    );
  });
  const listening = await listen(relay);
  url.host = `127.0.0.1:${listening.port}`;
  return {
    ...listening,
    url: url.href,
    other,
    exchange: (when) => {
      isExchanged = when;
    },
  };
}
