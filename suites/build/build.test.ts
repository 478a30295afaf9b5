import { chmod } from "node:fs/promises";
import { basename, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import {
  configurations,
  expect,
  Failure,
  knativeServices,
  type Resource,
  revisions,
  routes,
  suite,
  writeFiles,
} from "func-conformance";
import { Parser, type ReadEntry } from "tar";
import { COMMIT_LABEL, commitNamed, labelsOf, localBuild, MIDDLEWARE_LABEL, unmanaged } from "../shared/developer.ts";
import { IMAGE_PUSH } from "../shared/images.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:build"], minutes: 10 });

scenario(
  "build-labels-are-true",
  {
    title: "An image's labels name the middleware that really runs, and the commit of the checkout",
    level: "should",
    harm: "wrong-result",
    basis: "expected",
    source: "The operator decides on a rebuild by these labels, so a false one hides outdated middleware",
  },
  async (fixtures) => {
    const { check, cli, functions, runtime } = fixtures;
    const { project, repository, workload } = await functions.published({
      runtime: runtime.name,
      variant: "older-middleware",
    });
    await cli.login(project);

    await cli.succeeds(...localBuild(fixtures, ["deploy", ...unmanaged(fixtures)], await repository.checkout()));

    const labels = await labelsOf(project, await workload.image());
    await check.equal("the middleware label", (await workload.invoke()).middleware, () => labels[MIDDLEWARE_LABEL]);
    await check.equal("the commit label", "HEAD", () => commitNamed(labels[COMMIT_LABEL], { HEAD: repository.head }));
  },
);

function archiveOf(mediaType: string, blob: Buffer): Buffer {
  if (mediaType.endsWith("tar")) return blob;
  try {
    return gunzipSync(blob);
  } catch (error) {
    const cause = `${mediaType}: ${String(error)}`;
    throw new Failure(`A layer of the image cannot be unpacked: ${cause}`, { cause });
  }
}

/** The names of the files that somebody may run. */
function runnableIn(archive: Buffer): string[] {
  const names: string[] = [];
  const onReadEntry = (entry: ReadEntry): void => {
    if (entry.type === "File" && (entry.mode ?? 0) & 0o111) names.push(basename(entry.path));
    entry.resume();
  };
  new Parser({ onReadEntry }).end(archive);
  return names;
}

scenario(
  "build-leaves-out-ignored-files",
  {
    title: "A file that .funcignore names is not in the image",
    level: "must",
    harm: "security",
    basis: "documented",
    source:
      "knative/func v1.22.2, pkg/functions/client.go: the text of the .funcignore that create writes, which after v1.23 lists the patterns",
    covers: [".funcignore", "func build", "--push"],
  },
  async ({ check, cli, registry, environment, runtime }) => {
    const project = await registry.project();
    await cli.login(project);
    // For each form of a pattern, a file that it names and a look-alike that it does not.
    const patterns = {
      "private.txt": ["deep/private.txt", "private.txt.sample"],
      "*.tmp": ["notes.tmp", "notes.tmpl"],
      "/docs": ["docs/guide.txt", "deep/docs/guide.txt"],
      "drafts/": ["drafts/one.txt", "drafts-old/one.txt"],
    };
    const markOf = (path: string): string => `MARK(${path})`;
    const paths = Object.values(patterns).flat();
    const files = {
      ...{ ".funcignore": `${Object.keys(patterns).join("\n")}\n` },
      ...{ "private.txt": "MARK-IGNORED", "public.txt": "MARK-SHIPPED" },
      ...Object.fromEntries(paths.map((path) => [path, markOf(path)])),
    };
    const cwd = await cli.directory({ ...runtime.source({ registry: project.prefix }), ...files, "run.sh": "" });
    await chmod(join(cwd, "run.sh"), 0o755);

    await cli.succeeds(...localBuild({ runtime }, ["build", "--push"], cwd));

    const base = new Set((await project.inspect(environment.images.node)).layers.map(({ digest }) => digest));
    const [marks, shipped, runnable]: [string[], string[], string[]] = [[], [], []];
    for (const layer of (await project.inspect(`${project.prefix}/hello:latest`)).layers) {
      if (base.has(layer.digest)) continue;
      const content = archiveOf(layer.mediaType, await buffer(await layer.open()));
      marks.push(...["MARK-IGNORED", "MARK-SHIPPED"].filter((mark) => content.includes(mark)));
      runnable.push(...runnableIn(content).filter((name) => ["run.sh", "public.txt"].includes(name)));
      shipped.push(...paths.filter((path) => content.includes(markOf(path))));
    }
    expect([...new Set(marks)], "the files in the image").toEqual(["MARK-SHIPPED"]);
    for (const [pattern, both] of Object.entries(patterns))
      await check.equal(pattern, both.slice(1), () => both.filter((path) => shipped.includes(path)));
    await check.equal("a script stays runnable, and a text does not become so", ["run.sh"], () => runnable, {
      harm: "outage",
    });
  },
);

scenario(
  "build-then-deploy",
  {
    title: "build pushes nothing, and a deploy that is told not to build serves what was built",
    level: "should",
    harm: "outage",
    basis: "documented",
    source:
      "knative/func v1.22.2, docs/reference/func_deploy.md: --build=false deploys without rebuilding after changes",
    needs: ["env:registry-gateway"],
    covers: ["func build", "--build", "FUNC_BUILD"],
  },
  async (fixtures) => {
    const { check, cli, cluster, registry, runtime, workloads } = fixtures;
    const project = await registry.project();
    await cli.login(project);
    const cwd = await cli.directory(runtime.source({ reply: "built", registry: project.prefix }));
    const replyAfter = async (args: string[], reply: string): Promise<string> => {
      await writeFiles(cwd, { [runtime.handlerFile]: runtime.source({ reply })[runtime.handlerFile] ?? "" });
      await cli.succeeds(...localBuild(fixtures, ["deploy", ...args], cwd, { FUNC_BUILD: "false" }));
      return (await workloads.get().invoke()).reply;
    };

    await cli.succeeds(...localBuild(fixtures, ["build"], cwd));

    await check.equal("pushes by build", 0, async () => (await project.requests(IMAGE_PUSH)).length);
    await check.equal("FUNC_BUILD=false", "built", () => replyAfter([], "changed"));
    await check.equal("--build", "changed again", () => replyAfter(["--build"], "changed again"));
    const redeployed = async (): Promise<string> => {
      await cluster.delete(knativeServices, "hello");
      // Knative refuses a new Service while anything of the old one is left.
      for (const kind of [knativeServices, routes, configurations, revisions] as Resource[]) {
        await cluster.untilList(kind, `no ${kind.kind}`, (all) => all.length === 0);
      }
      return replyAfter(["--push=false"], "never built");
    };
    await check.equal("--push=false after a removal", "changed again", redeployed, { after: "--build" });
  },
);

scenario(
  "build-base-image",
  {
    title: "The image is built on the base that --base-image, or else func.yaml, names",
    level: "should",
    runtimes: ["node", "go"],
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_build.md: --base-image",
    covers: ["--base-image", "func.yaml build.baseImage"],
  },
  async ({ check, cli, registry, runtime }) => {
    const project = await registry.project();
    await cli.login(project);
    const bases = new Map<string | undefined, string>();
    for (const name of ["saved", "flag"]) {
      const { image } = await project.pushImage(name, { files: { "base.txt": name } });
      bases.set((await project.inspect(image)).layers.at(-1)?.digest, name);
    }
    const funcYaml = { build: { baseImage: `${project.prefix}/saved:latest` } };
    const cwd = await cli.directory(runtime.source({ registry: project.prefix, funcYaml }));
    const basesAfter = async (...args: string[]): Promise<string[]> => {
      await cli.succeeds(...localBuild({ runtime }, ["build", "--push", ...args], cwd));
      return (await project.inspect(`${project.prefix}/hello:latest`)).layers.flatMap(
        ({ digest }) => bases.get(digest) ?? [],
      );
    };

    await check.equal("func.yaml", ["saved"], () => basesAfter());
    await check.equal("--base-image", ["flag"], () => basesAfter("--base-image", `${project.prefix}/flag:latest`));
  },
);
