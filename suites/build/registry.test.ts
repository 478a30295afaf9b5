import { join } from "node:path";
import { suite, writeFiles } from "func-conformance";
import { localBuild } from "../shared/developer.ts";
import { IMAGE_PUSH } from "../shared/images.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"] });

type Variables = Record<string, string>;

scenario(
  "build-registry-precedence",
  {
    title: "The registry is that of the flag, its variable, func.yaml or the global config, and an image wins over it",
    level: "must",
    harm: "wrong-result",
    basis: "documented",
    source:
      "knative/func v1.22.2, cmd/build_test.go: TestBuild_ConfigPrecedence; docs/reference/func_build.md: --image",
    needs: ["cli:build", "env:registry-gateway"],
    minutes: 10,
    covers: [
      ...["--registry", "FUNC_REGISTRY", "func.yaml registry", "config.yaml registry"],
      ...["FUNC_CONFIG_FILE", "XDG_CONFIG_HOME", "--image"],
    ],
  },
  async ({ check, cli, registry, runtime }) => {
    const project = await registry.project();
    await cli.login(project);
    const at = (source: string): string => `${project.prefix}/${source}`;
    const home = await cli.home();
    await writeFiles(home, {
      ".config/func/config.yaml": `registry: ${at("config")}\n`,
      "xdg/func/config.yaml": `registry: ${at("xdg")}\n`,
      "named.yaml": `registry: ${at("named")}\n`,
    });
    const cwd = await cli.directory(runtime.source());
    const xdg = { XDG_CONFIG_HOME: join(home, "xdg") };
    const variable = { FUNC_REGISTRY: at("variable") };
    const cases: Record<string, { saved?: string; env?: Variables; args?: string[] }> = {
      config: {},
      xdg: { env: xdg },
      named: { env: { ...xdg, FUNC_CONFIG_FILE: join(home, "named.yaml") } },
      saved: { saved: at("saved") },
      variable: { saved: at("saved"), env: variable },
      flag: { saved: at("saved"), env: variable, args: ["--registry", at("flag")] },
      image: { saved: at("saved"), env: variable, args: ["--image", `${at("image")}/hello:latest`] },
    };

    for (const [source, { saved, env, args = [] }] of Object.entries(cases)) {
      await check.equal(source, [source], async () => {
        await writeFiles(cwd, { ...runtime.source({ registry: saved }), ".func": null });
        const before = (await project.requests(IMAGE_PUSH)).length;
        await cli.succeeds(...localBuild({ runtime }, ["build", "--push", ...args], cwd, env));
        const pushes = (await project.requests(IMAGE_PUSH)).slice(before);
        return [...new Set(pushes.map(({ repository }) => repository?.split("/").at(-2)))];
      });
    }
  },
);
