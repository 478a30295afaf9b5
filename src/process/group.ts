import { spawn } from "node:child_process";
import { constants } from "node:os";
import { Readable } from "node:stream";

export type Env = Record<string, string | undefined>;

export interface ProcessOptions {
  /** The whole environment. Nothing is inherited. */
  env: Env;
  cwd?: string | undefined;
  /** Written to stdin, which is then closed. Without it, stdin is empty. */
  input?: string | Buffer | Readable | undefined;
  onOutput?: ((text: string, stream: "stdout" | "stderr") => void) | undefined;
  /** Takes stdout in place of `onOutput` and `tail`, where that need not be text. */
  onBytes?: ((bytes: Buffer) => void) | undefined;
}

export interface Exit {
  /** As a shell reports it: 128 + n after signal n, 126 or 127 when the file cannot be run. */
  code: number;
  signal?: NodeJS.Signals;
  /** It left a process outside its group that kept its stdout or stderr open. That one is not ours to end. */
  outputHeld?: true;
}

export interface RunningProcess extends AsyncDisposable {
  /** Settles once the process and its group are gone. Never rejects. */
  readonly exited: Promise<Exit>;
  readonly pid: number | undefined;
  /** The end of stdout and stderr together. */
  tail(): string;
  /** Signals the process and all that it started, as a terminal does. */
  kill(signal: NodeJS.Signals): void;
  /** Signals the process alone. */
  killLeader(signal: NodeJS.Signals): void;
  /** Sends SIGTERM, and SIGKILL after the grace period. */
  stop(graceMs?: number): Promise<Exit>;
}

const TAIL_LENGTH = 16_384;
const DEFAULT_GRACE_MS = 2_000;
// Counted in turns of the event loop, so that a stall of this process is not taken for a pipe that stays open.
const PIPE_WAIT = { turns: 30, ms: 100 };

// A watcher in the child's process group reads a pipe that only this process holds. When the pipe closes, even
// through our SIGKILL, the watcher kills its own group: no pid is ever looked up or guessed.
const LIFELINE = `(trap '' HUP INT TERM; read _ <&3; kill -s KILL 0) </dev/null >/dev/null 2>&1 &
exec "$@" 3<&-`;

/** Starts a process in a group of its own, which cannot outlive this process. */
export function startProcess(file: string, args: readonly string[], options: ProcessOptions): RunningProcess {
  const child = spawn("/bin/sh", ["-c", LIFELINE, "sh", file, ...args], {
    env: options.env,
    cwd: options.cwd,
    stdio: ["pipe", "pipe", "pipe", "pipe"],
    detached: true,
  });
  // It may exit without reading. Its pipes are absent if this process has run out of file descriptors.
  const stdin = child.stdin?.on("error", () => {});
  if (!(options.input instanceof Readable)) stdin?.end(options.input);
  else if (stdin) options.input.pipe(stdin);
  child.stdio?.[3]?.on("error", () => {});

  let tail = "";
  const record = (text: string, stream: "stdout" | "stderr"): void => {
    tail = (tail + text).slice(-TAIL_LENGTH);
    options.onOutput?.(text, stream);
  };
  for (const stream of ["stdout", "stderr"] as const) {
    if (stream === "stdout" && options.onBytes) child.stdout?.on("data", options.onBytes);
    else child[stream]?.setEncoding("utf8").on("data", (text: string) => record(text, stream));
  }

  let gone = false;
  const kill = (signal: NodeJS.Signals): void => {
    if (gone || child.pid === undefined) return;
    try {
      process.kill(-child.pid, signal);
    } catch {
      // The group is already empty.
    }
  };
  // The watcher still holds the group's id here, so the id cannot have been reused.
  child.once("exit", () => {
    kill("SIGKILL");
    gone = true;
  });

  const exited = new Promise<Exit>((resolve) => {
    let held: Pick<Exit, "outputHeld"> = {};
    let timer: NodeJS.Timeout | undefined;
    child.once("exit", () => {
      let turns = 0;
      timer = setInterval(() => {
        if (++turns < PIPE_WAIT.turns) return;
        held = { outputHeld: true };
        for (const pipe of child.stdio) pipe?.destroy();
      }, PIPE_WAIT.ms);
    });
    child.once("close", (code, signal) => {
      clearInterval(timer);
      resolve({ ...(signal ? { code: 128 + constants.signals[signal], signal } : { code: code ?? 126 }), ...held });
    });
    child.once("error", ({ message }) => {
      record(`cannot start ${file} in ${options.cwd ?? process.cwd()}: ${message}\n`, "stderr");
      resolve({ code: 126 });
    });
  });

  const stop = async (graceMs = DEFAULT_GRACE_MS): Promise<Exit> => {
    kill(graceMs > 0 ? "SIGTERM" : "SIGKILL");
    const timer = setTimeout(() => kill("SIGKILL"), graceMs);
    return exited.finally(() => clearTimeout(timer));
  };

  return {
    exited,
    pid: child.pid,
    tail: () => tail,
    kill,
    killLeader: (signal) => void child.kill(signal),
    stop,
    [Symbol.asyncDispose]: async () => void (await stop()),
  };
}

export interface Finished extends Exit {
  stdout: string;
  stderr: string;
}

const OUTPUT_LIMIT = 16 * 1024 * 1024;

/** Runs a process to its end, keeping the first 16 MiB of each stream. An abort ends it and its children, and throws. */
export async function runProcess(
  file: string,
  args: readonly string[],
  options: ProcessOptions & { signal?: AbortSignal | undefined },
): Promise<Finished> {
  options.signal?.throwIfAborted();
  const output = { stdout: "", stderr: "" };
  const running = startProcess(file, args, {
    ...options,
    onOutput: (text, stream) => {
      if (output[stream].length < OUTPUT_LIMIT) output[stream] += text;
      options.onOutput?.(text, stream);
    },
  });
  const abort = (): void => void running.stop();
  options.signal?.addEventListener("abort", abort);
  const exit = await running.exited;
  options.signal?.removeEventListener("abort", abort);
  options.signal?.throwIfAborted();
  return { ...exit, ...output };
}

/** Runs a process that has to succeed, and returns its stdout. */
export async function runOrThrow(
  file: string,
  args: readonly string[],
  options: ProcessOptions & { signal?: AbortSignal | undefined },
): Promise<string> {
  const { code, stdout, stderr } = await runProcess(file, args, options);
  if (code !== 0) throw new Error(`${[file, ...args].join(" ")} exited with ${code}:\n${(stderr || stdout).trim()}`);
  return stdout;
}
