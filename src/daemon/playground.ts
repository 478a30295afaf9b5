import { mkdir, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import type { Environment } from "../environments/environment.ts";
import { dockerConfig } from "../environments/services/docker-config.ts";
import type { Env } from "../process/group.ts";
import { writeLauncher } from "../subjects/launcher.ts";
import type { Subjects } from "../subjects/subjects.ts";
import { packagePath } from "../util/package-root.ts";

/** Gives a person a registry login and a git repository to work with, and returns the variables for their shell. */
export async function openPlayground(
  { info, registry, git }: Environment,
  subjects: Subjects,
  dir: string,
  env: Env,
): Promise<Record<string, string>> {
  const project = await registry.createProject({ name: "playground", scope: "", anonymousPull: true });
  const [docker, bin] = [join(dir, "docker"), join(dir, "bin")];
  await Promise.all([mkdir(docker), mkdir(bin)]);
  await writeFile(join(docker, "config.json"), dockerConfig(project.host, project.account), { mode: 0o600 });
  await writeLauncher(join(bin, "func-ref"), { command: [process.execPath, packagePath("bin", "func-ref.js")] });

  const repository = info.features.includes("env:git-gateway")
    ? await git.createRepository({ name: "playground", scope: "", public: true })
    : undefined;
  return {
    KUBECONFIG: info.kubeconfig,
    DOCKER_CONFIG: docker,
    FUNC_REGISTRY: project.prefix,
    PATH: [bin, ...info.toolDirs, env.PATH ?? ""].join(delimiter),
    ...subjects.cli.env,
    ...(repository && { PLAYGROUND_GIT_URL: repository.url, PLAYGROUND_GIT_PUSH_URL: repository.push.url }),
  };
}
