import * as z from "zod";
import { type CliSpellings, spellingsIn } from "../../contract/cli-spellings.ts";
import { type Env, type Finished, type RunningProcess, runProcess, startProcess } from "../../process/group.ts";
import { messageOf } from "../../util/errors.ts";
import { redact } from "./text.ts";

const versionOutput = z.object({
  version: z.string().default("unknown"),
  middlewareVersions: z.record(z.string(), z.record(z.string(), z.string())).default({}),
  features: z.array(z.string()).default([]),
});

const describeOutput = z.object({
  image: z.string().default(""),
  routes: z.array(z.string()).nullish(),
  ready: z.string().default("unknown"),
});

export type Release = z.infer<typeof versionOutput>;

// A func.yaml can copy any of func's variables into its function, and func prefers a login there to the auth file.
const PASSED_ON =
  /^(PATH|HOME|TMPDIR|LANG|KUBECONFIG|KUBERNETES_SERVICE_\w+|(HTTPS?|NO)_PROXY|SSL_CERT_\w+|NODE_(EXTRA_CA_CERTS|COMPILE_CACHE)|FUNC_(?!USERNAME|PASSWORD|TOKEN)\w+)$/i;
const PINS_SOURCE = "pinned-git-source";
const QUERY_TIMEOUT_MS = 60_000;
const DELETE_TIMEOUT_MS = 150_000;

/** The `func` executable. Only its stdout is parsed, since warnings go to stderr. */
export class FuncCli {
  readonly file: string;
  readonly #env: Env;
  #release: Release | Error = new Error("func has not been asked yet");
  #deployHelp = "";

  constructor(file: string, env: Env) {
    this.file = file;
    this.#env = Object.fromEntries(Object.entries(env).filter(([name]) => PASSED_ON.test(name)));
  }

  /** The last good answer to `func version`, or the error while there has been none. */
  get release(): Release | Error {
    return this.#release;
  }

  /** Whether deploy builds a given commit of a private repository, and leaves the Service to the CLI. */
  get pinsSource(): boolean {
    return !(this.#release instanceof Error) && this.#release.features.includes(PINS_SOURCE);
  }

  /** Whether deploy's help shows that it lacks a flag. func 1.22 has no --image-pull-secret, and never syncs. */
  lacks(flag: string): boolean {
    const flags: string[] = this.#deployHelp.match(/--[a-z-]+/g) ?? [];
    return flags.includes("--remote") && !flags.includes(flag);
  }

  /** func-ref lacks no flag, so its help is not read before a build needs it. */
  async spellings(signal: AbortSignal): Promise<CliSpellings> {
    this.#deployHelp ||= await this.#askForHelp(signal);
    return spellingsIn(this.#deployHelp);
  }

  async refresh(signal: AbortSignal): Promise<void> {
    try {
      const args = ["version", "-v", "-o", "json"];
      const release = parse(versionOutput, "version", await this.#run(args, QUERY_TIMEOUT_MS, signal));
      this.#deployHelp = release.features.includes(PINS_SOURCE) ? "" : await this.#askForHelp(signal);
      this.#release = release;
    } catch (error) {
      if (this.#release instanceof Error) this.#release = new Error(messageOf(error));
      throw error;
    }
  }

  /** Undefined when the function is not deployed. */
  async describe(
    namespace: string,
    name: string,
    signal: AbortSignal,
  ): Promise<z.infer<typeof describeOutput> | undefined> {
    const result = await this.#run(["describe", "-n", namespace, "-o", "json", name], QUERY_TIMEOUT_MS, signal);
    if (result.code !== 0 && /^Error: no describe function for /m.test(result.stderr)) return undefined;
    return parse(describeOutput, "describe", result);
  }

  /** A function that is not deployed counts as deleted. */
  async delete(namespace: string, name: string, signal: AbortSignal): Promise<void> {
    const result = await this.#run(["delete", "--namespace", namespace, name], DELETE_TIMEOUT_MS, signal);
    if (result.code !== 0 && !/^Error: no remover handled /m.test(result.stderr)) throw failure("delete", result);
  }

  /** Its temporary files go into `scratch`, so that the caller can remove those of a func that was killed. */
  deploy(args: string[], cwd: string, scratch: string): RunningProcess {
    return startProcess(this.file, ["deploy", ...args], { env: { ...this.#env, TMPDIR: scratch }, cwd });
  }

  async #askForHelp(signal: AbortSignal): Promise<string> {
    return (await this.#run(["help", "deploy"], QUERY_TIMEOUT_MS, signal)).stdout;
  }

  async #run(args: string[], timeoutMs: number, signal: AbortSignal): Promise<Finished> {
    // AbortSignal.any() would leak a little for each call, as `signal` lives as long as the operator.
    const stop = new AbortController();
    const abort = (): void => stop.abort(signal.reason);
    const timer = setTimeout(() => stop.abort(new Error(`func ${args[0]} took over ${timeoutMs / 1000}s`)), timeoutMs);
    signal.addEventListener("abort", abort);
    try {
      signal.throwIfAborted();
      return await runProcess(this.file, args, { env: this.#env, cwd: this.#env.TMPDIR, signal: stop.signal });
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    }
  }
}

function parse<T>(schema: z.ZodType<T>, command: string, result: Finished): T {
  if (result.code !== 0) throw failure(command, result);
  try {
    return schema.parse(JSON.parse(result.stdout));
  } catch {
    throw new Error(`func ${command} did not print the expected JSON: ${result.stdout.trim().slice(0, 200)}`);
  }
}

function failure(command: string, { code, stdout, stderr }: Finished): Error {
  return new Error(`func ${command} exited with ${code}: ${redact(stderr || stdout, []).slice(-2000)}`);
}
