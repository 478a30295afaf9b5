import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { execa } from "execa";
import { type Env, startProcess } from "../../src/process/group.ts";
import { packagePath } from "../../src/util/package-root.ts";

export interface Ended {
  code: number;
  stdout: string;
  stderr: string;
}

export interface Started {
  pid: number;
  ended: Promise<Ended>;
  /** Resolves with stderr, once it has shown the text. */
  shows(text: string): Promise<string>;
}

/** For tests: the built command line, run in a directory of its own that is also its TMPDIR. */
export class Sandbox implements AsyncDisposable {
  readonly dir: string;
  readonly #env: Env;

  private constructor(dir: string, env: Env) {
    this.dir = dir;
    this.#env = env;
  }

  static async create(env: Env): Promise<Sandbox> {
    const dir = await mkdtemp(join(tmpdir(), "harness-test-"));
    return new Sandbox(dir, { ...env, TMPDIR: dir });
  }

  start(args: string[], env: Env = {}, input?: Readable): Started {
    const text = { stdout: "", stderr: "" };
    const waiting = new Map<string, () => void>();
    const running = startProcess(process.execPath, [packagePath("bin", "func-conformance.js"), ...args], {
      cwd: this.dir,
      input,
      env: { ...this.#env, ...env },
      onOutput: (chunk, stream) => {
        text[stream] += chunk;
        for (const [wanted, resolve] of waiting) if (text.stderr.includes(wanted)) resolve();
      },
    });
    const ended = running.exited.then(({ code }) => ({ code, ...text }));
    const shows = (wanted: string): Promise<string> =>
      new Promise((resolve, reject) => {
        waiting.set(wanted, () => resolve(text.stderr));
        void ended.then(() => reject(new Error(`it ended without showing "${wanted}":\n${text.stderr}`)));
      });
    return { pid: running.pid ?? 0, ended, shows };
  }

  run(args: string[], env: Env = {}): Promise<Ended> {
    return this.start(args, env).ended;
  }

  async report(): Promise<unknown> {
    return JSON.parse(await readFile(join(this.dir, "results", "report.json"), "utf8"));
  }

  /** The directories of environments. */
  async environments(): Promise<string[]> {
    return (await readdir(this.dir)).filter((name) => name.startsWith("func-conformance-"));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return rm(this.dir, { recursive: true, force: true });
  }
}

export interface ProcessRow {
  pid: number;
  parent: number;
  command: string;
}

/** The processes that are alive. */
export async function processes(): Promise<ProcessRow[]> {
  const { stdout } = await execa("ps", ["-A", "-ww", "-o", "pid=,ppid=,stat=,args="]);
  return [...stdout.matchAll(/^\s*(\d+)\s+(\d+)\s+[^Z\s]\S*\s+(.*)$/gm)].map(([, pid, parent, command = ""]) => ({
    pid: Number(pid),
    parent: Number(parent),
    command,
  }));
}

export async function descendantsOf(pid: number): Promise<ProcessRow[]> {
  const all = await processes();
  const below = (parent: number): ProcessRow[] =>
    all.filter((row) => row.parent === parent).flatMap((row) => [row, ...below(row.pid)]);
  return below(pid);
}
