// What scenarios do again and again as a developer.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import {
  type CliOptions,
  type CliResult,
  errorLine,
  expect,
  Failure,
  type Fixtures,
  namespaces,
  nodeFunction,
  type RegistryProject,
  serviceAccounts,
  type Workload,
  z,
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
export function refusal(result: CliResult, what: string): string {
  const { code, output } = result;
  // Codes from 126 are the shell's, for a program that could not start or that a signal ended.
  if (code > 0 && code < 126 && !/^(panic|fatal error): /m.test(output)) return output;
  throw new Failure(`func exited with ${code} for ${what}.\n\n${output}`, {
    wanted: "an error, and no crash",
    seen: `exit code ${code}`,
    cause: code === 0 ? "exit code 0" : `${code}: ${errorLine(result)}`,
    quote: code === 0 ? undefined : errorLine(result),
  });
}

export const REFUSED = "refused";

/** The same as a value for `check.equal`. */
export function refused(result: CliResult): string {
  refusal(result, "this case");
  return REFUSED;
}

export type Started = Awaited<ReturnType<Fixtures["cli"]["start"]>>;

/** For a command that has ended before it did what a scenario waits for. Its error follows the `opening`. */
export function endedEarly(command: string, result: CliResult, opening: string): Failure {
  const error = errorLine(result);
  return new Failure(`${opening}: ${error}`, { cause: `${command} ${result.code}: ${error}`, quote: error });
}

/** Waits for something that a command should bring about, and fails with its output if it fails first. */
export function during<T>(started: Started, waiting: Promise<T>): Promise<T> {
  const failed = started.finished.then((result) => {
    if (result.code === 0) return waiting;
    throw endedEarly("deploy", result, `func exited with ${result.code}`);
  });
  return Promise.race([waiting, failed]);
}

/** For a field that is itself under test, so that a wrong one fails only the checks that look at it. */
export const ANY = z.unknown().optional();

const Listed = z.looseObject({ name: z.string(), namespace: ANY, runtime: ANY, deployer: ANY, ready: ANY, url: ANY });

/** What `list` prints, in the order of the names. */
export async function listed(
  cli: Fixtures["cli"],
  flags: string[] = [],
  options?: CliOptions,
): Promise<z.infer<typeof Listed>[]> {
  const result = await cli.succeeds(["list", ...flags, "-o", "json"], options);
  // Go writes a list that was never filled as null.
  return (result.json(z.array(Listed).nullable()) ?? []).sort((a, b) => a.name.localeCompare(b.name));
}

const Description = z.looseObject({
  name: ANY,
  namespace: ANY,
  image: ANY,
  deployer: ANY,
  ready: ANY,
  revision: ANY,
  Route: ANY,
  routes: z.array(z.string()).nullish(),
  labels: z.record(z.string(), z.string()).nullish(),
  middleware: z.looseObject({ version: ANY }).nullish(),
});
export type Description = z.infer<typeof Description>;

/** What `describe -o json` printed. */
export function descriptionIn(result: CliResult): Description {
  return result.json(Description);
}

export async function described(cli: Fixtures["cli"], args: string[], options?: CliOptions): Promise<Description> {
  return descriptionIn(await cli.succeeds(["describe", "-o", "json", ...args], options));
}

const Recorded = z.looseObject({
  build: z.looseObject({ builder: ANY }).nullish(),
  deploy: z.looseObject({ namespace: ANY, image: ANY, deployer: ANY }).nullish(),
});

/** What the CLI has noted in func.yaml of its builds and deploys. */
export function recorded(cli: Fixtures["cli"], cwd: string): Promise<z.infer<typeof Recorded>> {
  return cli.funcYaml(cwd, Recorded);
}

/** Requires exit code 0 of a command that was started. */
export function expectSuccess(result: CliResult): void {
  const { code } = result;
  expect(code === 0 ? "none" : `${code}: ${errorLine(result)}`, "the command's error").toBe("none");
}

/** Requires a refusal that names something. `what` is as for `refusal`. */
export function expectRefusalNaming(result: CliResult, what: string, name: string | RegExp): void {
  const output = refusal(result, what);
  if (typeof name === "string" ? output.includes(name) : name.test(output)) return;
  throw new Failure(`The error for ${what} does not say ${name}.\n\n${output}`, {
    wanted: `${name}`,
    seen: errorLine(result),
  });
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
