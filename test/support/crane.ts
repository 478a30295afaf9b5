import { mkdir } from "node:fs/promises";
import { startProcess } from "../../src/process/group.ts";

export interface CraneRegistry extends AsyncDisposable {
  url: URL;
  /** Resolves with the cause if it dies before it is disposed of. Never rejects. */
  failure: Promise<Error>;
}

/** For tests of registry clients: starts `crane registry serve` on a loopback port, with its blobs in `dir`. It asks nobody for credentials. */
export async function startCraneRegistry(binary: string, dir: string, signal?: AbortSignal): Promise<CraneRegistry> {
  await mkdir(dir, { recursive: true });
  signal?.throwIfAborted();
  let announce: ((port: string) => void) | undefined;
  const announced = new Promise<string>((resolve) => {
    announce = resolve;
  });
  const crane = startProcess(binary, ["registry", "serve", "--address", "127.0.0.1:0", "--disk", dir], {
    env: { HOME: dir },
    onOutput: () => {
      const port = announce && /serving on port (\d+)\s/.exec(crane.tail())?.[1];
      if (!port) return;
      announce?.(port);
      announce = undefined;
    },
  });
  const ended = crane.exited.then(
    ({ code }) => new Error(`the registry (${binary}) exited with ${code}:\n${crane.tail().slice(-2_000).trim()}`),
  );

  const abort = (): void => void crane.stop(0);
  signal?.addEventListener("abort", abort);
  const port = await Promise.race([announced, ended]);
  signal?.removeEventListener("abort", abort);
  if (port instanceof Error) throw signal?.aborted ? signal.reason : port;

  let disposed = false;
  return {
    url: new URL(`http://127.0.0.1:${port}`),
    failure: new Promise((resolve) => void ended.then((error) => disposed || resolve(error))),
    [Symbol.asyncDispose]: async () => {
      disposed = true;
      await crane.stop(0); // It has nothing to save.
    },
  };
}
