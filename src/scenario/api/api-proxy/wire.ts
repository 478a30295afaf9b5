import { connect, createServer, type Socket } from "node:net";
import { listen } from "../../../net/listen.ts";

/** The network between clients and a local port, which can lose connections as a NAT does. */
export interface Wire extends AsyncDisposable {
  port: number;
  /** Passes on nothing more, not even the close, for the connection that the server sees coming from this port. */
  silence(remotePort: number | undefined): void;
}

export async function startWire(target: number): Promise<Wire> {
  const silencers = new Map<number | undefined, () => void>();
  const server = createServer({ noDelay: true }, (client: Socket) => {
    const onward = connect({ host: "127.0.0.1", port: target, noDelay: true });
    const hangUp = (): void => void client.destroySoon();
    client.on("error", () => {}).once("close", () => onward.destroy());
    onward.on("error", () => {}).once("close", hangUp);
    onward.once("connect", () => {
      const { localPort } = onward;
      onward.once("close", () => silencers.delete(localPort));
      silencers.set(localPort, () => {
        onward.off("close", hangUp).unpipe(client).destroy();
        client.unpipe(onward).resume();
      });
    });
    client.pipe(onward).pipe(client);
  });
  return { ...(await listen(server)), silence: (remotePort) => silencers.get(remotePort)?.() };
}
