// What the scenarios of this suite do again and again as a developer.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import {
  type CliResult,
  Failure,
  type Fixtures,
  nodeFunction,
  type RegistryProject,
  type Workload,
} from "func-conformance";
import { deployImage } from "../images.ts";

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

export function funcYamlText(cwd: string): Promise<string> {
  return readFile(join(cwd, "func.yaml"), "utf8");
}

/** The output of a command that has to end with exit code 1. `what` completes "func exited with N for ...". */
export function refusal({ code, output }: CliResult, what: string): string {
  if (code === 1) return output;
  throw new Failure(`func exited with ${code} for ${what}.\n\n${output}`, {
    wanted: "exit code 1",
    seen: `exit code ${code}`,
  });
}

export async function labelsOf(project: RegistryProject, image: string): Promise<Record<string, string>> {
  return (await project.inspect(image)).config.config?.Labels ?? {};
}
