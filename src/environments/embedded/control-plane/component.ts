import { basename } from "node:path";
import { type ProcessOptions, type RunningProcess, startProcess } from "../../../process/group.ts";

export interface Component extends AsyncDisposable {
  /** Aborted, with the component's last output as the reason, if it exits without being told to. */
  readonly died: AbortSignal;
  readonly process: RunningProcess;
  lastOutput(): string;
}

export type Flags = Record<string, string>;

const OUTPUT_LINES = 12;

/** Starts one server of the control plane in its directory. */
export function startComponent(
  file: string,
  flags: Flags,
  dir: string,
  { env: more, onOutput }: Partial<Pick<ProcessOptions, "env" | "onOutput">> = {},
): Component {
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  const env = {
    HOME: dir,
    ...more,
    // etcd before 3.5 refuses to run on Arm unless it is told to.
    ...(process.arch === "arm64" ? { ETCD_UNSUPPORTED_ARCH: "arm64" } : {}),
  };
  const running = startProcess(file, args, { env, cwd: dir, onOutput });
  const lastOutput = (): string => running.tail().trimEnd().split("\n").slice(-OUTPUT_LINES).join("\n");

  const died = new AbortController();
  let stopping = false;
  void running.exited.then(({ code }) => {
    if (!stopping) died.abort(new Error(`${basename(file)} exited with ${code}:\n${lastOutput()}`));
  });
  return {
    died: died.signal,
    process: running,
    lastOutput,
    // Its data is thrown away, so there is nothing to wait for.
    [Symbol.asyncDispose]: async () => {
      stopping = true;
      await running.stop(0);
    },
  };
}

/** Passes a component's death on to the control plane. */
export function reportDeath({ died }: Component, failed: AbortController): void {
  if (died.aborted) failed.abort(died.reason);
  died.addEventListener("abort", () => failed.abort(died.reason));
}
