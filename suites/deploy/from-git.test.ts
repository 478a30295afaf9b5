import { expect, suite } from "func-conformance";
import { pushers } from "../shared/images.ts";

const scenario = suite("deploy", { judges: ["operator", "operatorCli"] });

scenario(
  "deploy-from-git",
  {
    title: "A Function that names a private repository and a private registry becomes Ready and serves that commit",
    level: "must",
    harm: "outage",
    basis: "documented",
    source: "func-operator v0.1.0, README.md: a Function with source.authSecretRef and registry.authSecretRef",
    needs: ["operator:first-deploy", "operator:builds"],
  },
  async ({ check, functions }) => {
    const hello = await functions.published({ reply: "first", git: { private: true }, registry: { private: true } });
    const { repository, project, workload } = hello;
    await repository.commit(hello.source({ reply: "the newest commit" }));

    const resource = await functions.manage(hello, { owner: "operator" });

    await resource.reaches("Ready");
    await workload.ready();
    await check.equal("the newest commit serves", "the newest commit", async () => (await workload.invoke()).reply);
    await check("the git Secret clones", { needs: ["env:git-gateway"] }, async () => {
      const clones = await repository.requests({ action: "fetch", status: 200 });
      expect([...new Set(clones.map(({ username }) => username))], "who cloned").toContain(repository.account.username);
    });
    await check("the registry Secret pushes", { needs: ["env:registry-gateway"] }, async () => {
      expect(await pushers(project), "who pushed").toContain(project.account.username);
    });
  },
);
