// A further command in a running container, as `kubectl exec` and func's dialer ask for.

import { EventEmitter } from "node:events";
import { type Duplex, PassThrough } from "node:stream";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { startProcess } from "../../../process/group.ts";
import { attach } from "./attach.ts";
import type { Container } from "./container.ts";
import { findProgram, type Launch } from "./launch.ts";

/** Rewrites the address of a Service in an argument, since a native program would ask the machine's resolver. */
export type MapAddress = (word: string) => Promise<string>;

/** Throws before it has answered if the command cannot start. The command ends with the container or the connection. */
export async function prepareExec(
  container: Container,
  launch: Launch,
  query: URLSearchParams,
  mapAddress: MapAddress,
): Promise<(socket: Duplex) => Promise<void>> {
  const command = launch.paths.inCommand(await Promise.all(query.getAll("command").map(mapAddress)));
  const program = await findProgram({ ...launch, command, serves: false });
  return async (socket) => {
    await using owned = new AsyncDisposableStack();
    const stdin = query.get("input") === "1" ? new PassThrough() : undefined;
    const peer = Object.assign(new EventEmitter(), { stdin, stdinOnce: true });
    await attach(peer, query, socket, () => {
      const forward = (data: string | Buffer, stream = "stdout"): void => void peer.emit("output", data, stream);
      const options = { cwd: launch.cwd, env: launch.env, input: stdin, onBytes: forward, onOutput: forward };
      const running = owned.use(startProcess(program, command.slice(1), options));
      const kill = (): void => running.kill("SIGKILL");
      container.once("exit", kill);
      if (!container.isWriting) kill();
      void running.exited.then(({ code }) => {
        container.off("exit", kill);
        stdin?.destroy();
        peer.emit("exit", code);
      });
    });
  };
}
