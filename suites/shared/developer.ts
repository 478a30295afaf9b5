// What the scenarios of this suite do again and again as a developer.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import {
  type CliOptions,
  type CliResult,
  errorLine,
  Failure,
  type Fixtures,
  namespaces,
  nodeFunction,
  type RegistryProject,
  serviceAccounts,
  type Workload,
} from "func-conformance";
import { deployImage } from "../shared/images.ts";

export interface Prebuilt {
  cwd: string;
  project: RegistryProject;
  workload: Workload;
  /** The command line that deploys the ready image. */
  deploy: string[];
}

export const MIDDLEWARE_LABEL = "middleware-version";
export const COMMIT_LABEL = "org.opencontainers.image.revision";

/** A function outside git, with more keys in its func.yaml, and a ready image of it. */
export async function prebuilt(
  { cli, registry, workloads }: Pick<Fixtures, "cli" | "registry" | "workloads">,
  funcYaml: Record<string, unknown> = {},
): Promise<Prebuilt> {
  const project = await registry.project();
  const [{ image }, cwd] = await Promise.all([project.pushFunction(), cli.directory(nodeFunction({ funcYaml }))]);
  await cli.login(project);
  return { cwd, project, workload: workloads.get(), deploy: deployImage(image) };
}

/** The flags that keep a deploy from a checkout from creating a Function, for a CLI that would. */
export function unmanaged({ environment }: Pick<Fixtures, "environment">): string[] {
  return environment.has("cli:sync") ? ["--management-disabled"] : [];
}

/** Lets the function pull from a private project: by the flags that this returns or, without them, as `default`. */
export async function pullAccess(
  { environment, cluster }: Pick<Fixtures, "environment" | "cluster">,
  project: RegistryProject,
): Promise<string[]> {
  const name = await project.secret();
  if (environment.has("cli:pull-secret")) return ["--image-pull-secret", name];
  await cluster.patch(serviceAccounts, "default", { imagePullSecrets: [{ name }] });
  return [];
}

/** Runs `build` or `deploy` so that it builds on this machine, with whichever builder the CLI has for that. */
export function localBuild(
  { runtime }: Pick<Fixtures, "runtime">,
  args: string[],
  cwd: string,
  env?: Record<string, string>,
): [string[], CliOptions] {
  return [[...args, ...runtime.flags], { cwd, env, silenceSeconds: runtime.buildSeconds }];
}

export function funcYamlText(cwd: string): Promise<string> {
  return fileText(cwd, "func.yaml");
}

/** A file that the CLI had no reason to remove. */
export function fileText(cwd: string, name: string): Promise<string> {
  return readFile(join(cwd, name), "utf8").catch(({ code }: NodeJS.ErrnoException) => {
    throw new Failure(`${name} cannot be read after the command: ${code}`, { cause: `${name}: ${code}` });
  });
}

/** The output of a command that has to fail without crashing. `what` completes "func exited with N for ...". */
export function refusal({ code, output }: CliResult, what: string): string {
  // Codes from 126 are the shell's, for a program that could not start or that a signal ended.
  if (code > 0 && code < 126 && !/^(panic|fatal error): /m.test(output)) return output;
  throw new Failure(`func exited with ${code} for ${what}.\n\n${output}`, {
    wanted: "an error, and no crash",
    seen: `exit code ${code}`,
    cause: code === 0 ? "exit code 0" : `${code}: ${errorLine(output)}`,
  });
}

export const REFUSED = "refused";

/** The same as a table's value. */
export function refused(result: CliResult): string {
  refusal(result, "this case");
  return REFUSED;
}

export type Started = Awaited<ReturnType<Fixtures["cli"]["start"]>>;

/** Waits for something that a command should bring about, and fails with its output if it fails first. */
export function during<T>(started: Started, waiting: Promise<T>): Promise<T> {
  const failed = started.finished.then(({ code, output }) => {
    if (code === 0) return waiting;
    const error = errorLine(output);
    throw new Failure(`func exited with ${code}: ${error}`, { cause: `deploy ${code}: ${error}` });
  });
  return Promise.race([waiting, failed]);
}

interface Listed {
  name?: string;
  namespace?: string;
  runtime?: string;
  ready?: string;
  url?: string;
}

/** What `list` prints, in the order of the names. */
export async function listed(cli: Fixtures["cli"], flags: string[] = [], options?: CliOptions): Promise<Listed[]> {
  const result = await cli.succeeds(["list", ...flags, "-o", "json"], options);
  // Go writes a list that was never filled as null.
  const items = result.json<Listed[] | null>() ?? [];
  if (!Array.isArray(items)) throw new Failure("func list printed no list.", { wanted: "a list", seen: result.stdout });
  return items.map((item) => ({ ...item })).sort((a, b) => String(a.name).localeCompare(String(b.name)));
}

/** From now on, the scenario's namespace admits only Pods that meet the restricted Pod Security profile. */
export async function enforceRestricted({
  cluster,
  namespace,
}: Pick<Fixtures, "cluster" | "namespace">): Promise<void> {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await cluster.patch(namespaces, { name: namespace }, { metadata: { labels } });
}

/** The name of the commit that a label gives, whole or abbreviated. Otherwise the label itself. */
export function commitNamed(label: string | undefined, commits: Record<string, string>): string | undefined {
  const fits = (commit: string): boolean => label !== undefined && label.length >= 7 && commit.startsWith(label);
  return Object.entries(commits).find(([, commit]) => fits(commit))?.[0] ?? label;
}

export async function labelsOf(project: RegistryProject, image: string): Promise<Record<string, string>> {
  return (await project.inspect(image)).config.config?.Labels ?? {};
}
