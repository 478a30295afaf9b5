// Builds with pack and s2i, which need the developer's container engine.
import type { CliOptions, Files, Fixtures, RegistryProject, ScenarioOptions, SourceOptions } from "func-conformance";

export const defaults = {
  operator: "none",
  judges: ["cli"],
  needs: ["cli:engine", "env:engine", "env:registry-gateway"],
  minutes: 15,
} satisfies Partial<ScenarioOptions>;

/** The flags that choose each builder. pack is the default, and so needs none. */
export const builders = Object.entries({ pack: [], s2i: ["--builder", "s2i"] });

/** A function outside git, whose developer is logged in to its registry. */
export async function localFunction(
  { cli, registry, functions }: Fixtures,
  options: SourceOptions = {},
  files: Files = {},
): Promise<{ project: RegistryProject; cwd: string }> {
  const project = await registry.project();
  await cli.login(project);
  const cwd = await cli.directory({ ...functions.source({ ...options, registry: project.prefix }), ...files });
  return { project, cwd };
}

/** A Node function's package.json, with a script that runs during its build. */
export function withBuildScript({ functions }: Fixtures, script: string): Files {
  const manifest = JSON.parse(functions.source()["package.json"] ?? "");
  const scripts = { ...manifest.scripts, postinstall: "node build.js" };
  return { "package.json": JSON.stringify({ ...manifest, scripts }), "build.js": script };
}

export function onEngine({ engine }: Fixtures, args: string[], options: CliOptions): [string[], CliOptions] {
  return [args, engine.options(options)];
}
