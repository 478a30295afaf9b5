// A deploy that reports success has handed the function over.
import { expect, functionResources, intentOf, suite } from "func-conformance";
import { refusal } from "../shared/developer.ts";
import { deployImage } from "../shared/images.ts";

const scenario = suite("deploy", {
  operator: "none",
  judges: ["cli"],
  needs: ["cli:sync", "operator:repository"],
  harm: "wrong-result",
  basis: "advice",
  source: "A function that was not handed over gets no updates, and CI reads only the exit code",
});

scenario(
  "sync-failure-is-an-error",
  { title: "A deploy whose Function cannot be written fails, and leaves the function running", level: "should" },
  async ({ cli, functions, cluster, check }) => {
    const hello = await functions.published();
    await cli.login(hello.project);
    const deploy = deployImage((await hello.project.pushFunction()).image);
    const proxy = await cluster.proxy();
    proxy.inject({ when: ({ resource }) => resource === "functions", status: 403 });

    const result = await cli.run(deploy, { cwd: await hello.repository.checkout(), access: proxy.access });

    await check("it fails and says why", () => {
      expect(refusal(result, "a refused Function"), "the output").toMatch(/manage|Function/);
    });
    await check("the function runs", { harm: "outage" }, () => hello.workload.invoke());
  },
);

scenario(
  "sync-without-login-is-an-error",
  { title: "A deploy that leaves the operator with no login to push a rebuild with fails", level: "should" },
  async ({ cli, functions, check }) => {
    const hello = await functions.published();
    const deploy = deployImage((await hello.project.pushFunction()).image);

    const result = await cli.run(deploy, { cwd: await hello.repository.checkout() });

    await check("it fails and says why", () => {
      expect(refusal(result, "a hand-over without a login"), "the output").toMatch(/login|credential/i);
    });
    await check("the function runs", { harm: "outage" }, () => hello.workload.invoke());
  },
);

scenario(
  "sync-remote-as-git-reads-it",
  { title: "The Function names the URL that git would fetch from", level: "should" },
  async ({ cli, functions, cluster, check }) => {
    const settings: Record<string, (url: string) => string[][]> = {
      "instead-of": (url) => [
        ["config", `url.${url.replace(/[^/]*$/, "")}.insteadOf`, "team:"],
        ["remote", "set-url", "origin", url.replace(/.*\//, "team:")],
      ],
      "second-url": () => [["remote", "set-url", "--add", "origin", "https://mirror.example.invalid/hello.git"]],
      "only-remote": () => [
        ["branch", "--unset-upstream"],
        ["remote", "rename", "origin", "team"],
      ],
    };
    for (const [name, commandsFor] of Object.entries(settings)) {
      const { repository, project } = await functions.published({ name });
      const cwd = await repository.checkout();
      for (const command of commandsFor(repository.url)) await repository.git("-C", cwd, ...command);
      await cli.login(project);
      const deploy = deployImage((await project.pushFunction({ name })).image);

      await check.equal(name, repository.url, async () => {
        await cli.succeeds(deploy, { cwd });
        return intentOf(await cluster.get(functionResources, name)).url;
      });
    }
  },
);
