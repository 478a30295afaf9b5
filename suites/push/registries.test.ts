// Registries that are not trusted, or that answer oddly.

import { expect, suite } from "func-conformance";
import { during, expectSuccess, localBuild, refusal } from "../shared/developer.ts";
import { IMAGE_PUSH } from "../shared/images.ts";
import { push, whoPushed } from "./pushing.ts";

const scenario = suite("deploy", {
  operator: "none",
  judges: ["cli"],
  needs: ["cli:build", "env:registry-gateway"],
  minutes: 10,
});

scenario(
  "push-insecure-is-remembered",
  {
    title: "An untrusted registry is refused without --registry-insecure, which is needed only once",
    level: "must",
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_build.md: --registry-insecure",
    needs: ["env:registry-hosts"],
    covers: ["--registry-insecure", "FUNC_REGISTRY_INSECURE", "func.yaml registryInsecure"],
  },
  async ({ check, cli, registry, runtime }) => {
    const project = await registry.project({ ownHost: { tls: true } });
    await cli.login(project);
    const cwd = await cli.directory(runtime.source());
    const variable = { FUNC_REGISTRY_INSECURE: "true" };
    const refuses = async (args: string[], env?: typeof variable): Promise<string> =>
      refusal(await cli.run(...localBuild({ runtime }, args, cwd, env)), "an untrusted registry");

    await check("refused without the flag", { harm: "security" }, () => refuses(push(project)));
    await check.equal("--registry-insecure", ["saved"], async () => {
      await cli.succeeds(...localBuild({ runtime }, [...push(project), "--registry-insecure"], cwd));
      return whoPushed(project, { saved: project.account });
    });
    const after = "--registry-insecure";
    await check("the next build", { after }, () => cli.succeeds(...localBuild({ runtime }, ["build", "--push"], cwd)));
    await check("--registry-insecure=false", { after, harm: "security" }, () =>
      refuses(["build", "--push", "--registry-insecure=false"], variable),
    );
    await check.equal("FUNC_REGISTRY_INSECURE", ["saved"], async () => {
      await cli.succeeds(...localBuild({ runtime }, push(project), await cli.directory(runtime.source()), variable));
      return whoPushed(project, { saved: project.account });
    });
  },
);

scenario(
  "push-insecure-is-per-registry",
  {
    title: "--registry-insecure is not carried over from one registry to another",
    level: "should",
    harm: "security",
    basis: "advice",
    source: "A choice made for a test registry then never exposes the login for a real one",
    needs: ["env:registry-hosts"],
  },
  async ({ check, cli, registry, runtime }) => {
    const first = await registry.project({ ownHost: { tls: true } });
    const second = await registry.project({ ownHost: { tls: true } });
    await cli.login(first);
    await cli.login(second);
    const cwd = await cli.directory(runtime.source());

    await cli.succeeds(...localBuild({ runtime }, [...push(first), "--registry-insecure"], cwd));
    expect(await whoPushed(first, { saved: first.account }), "who pushed to the first").toEqual(["saved"]);

    const result = await cli.run(...localBuild({ runtime }, push(second), cwd));

    await check("the other registry is refused", () => refusal(result, "another untrusted registry"));
    await check.equal("the other registry is sent no login", [], async () => [
      ...new Set((await second.requests({ auth: "accepted" })).map(({ username }) => username)),
    ]);
  },
);

scenario(
  "push-new-repository",
  {
    title: "A first push succeeds although the registry answers 500 when asked for a digest in a repository it lacks",
    level: "should",
    harm: "outage",
    basis: "expected",
    source: "OpenShift's registry does that; fixed in knative/func v1.22.2, pkg/oci/pusher.go",
  },
  async ({ cli, registry, runtime }) => {
    const project = await registry.project();
    await cli.login(project);
    const head = { target: "manifest", method: "HEAD" } as const;
    await project.setFaults([
      { match: { ...head, reference: "latest" }, effect: { kind: "status", status: 404 } },
      { match: head, effect: { kind: "status", status: 500 } },
      { match: IMAGE_PUSH, effect: { kind: "hold" } },
    ]);
    const [args, options] = localBuild({ runtime }, push(project), await cli.directory(runtime.source()));

    const started = await cli.start(args, options);
    // The first manifest creates the repository.
    await during(started, project.sees("a first manifest", { ...IMAGE_PUSH, status: 0 }, options));
    await project.setFaults([]);

    expectSuccess(await started.finished);
    expect((await project.inspect(`${project.prefix}/hello:latest`)).layers, "the image's layers").not.toEqual([]);
  },
);
