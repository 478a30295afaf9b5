import { expect, suite } from "func-conformance";

const scenario = suite("deploy", { judges: ["operator", "operatorCli"] });

scenario(
  "deploy-from-git",
  {
    title: "A Function that names a private repository and a private registry becomes Ready and serves that commit",
    level: "must",
    basis: "documented",
    source: "func-operator v0.1.0, README.md: a Function with source.authSecretRef and registry.authSecretRef",
    needs: ["operator:first-deploy", "operator:builds"],
  },
  async ({ functions, environment }) => {
    const hello = await functions.published({ reply: "first", git: { private: true }, registry: { private: true } });
    const { repository, project, workload } = hello;
    await repository.commit(hello.source({ reply: "the newest commit" }));

    const resource = await functions.manage(hello, { owner: "operator" });

    await resource.reaches("Ready");
    await workload.ready();
    expect(await workload.invoke()).toMatchObject({ reply: "the newest commit" });
    if (environment.has("env:git-gateway")) {
      const clones = await repository.requests({ action: "fetch", username: repository.account.username, status: 200 });
      expect(clones.length, "clones with the git Secret").toBeGreaterThan(0);
    }
    if (environment.has("env:registry-gateway")) {
      const pushes = await project.requests({ target: "manifest", username: project.account.username, status: 201 });
      expect(pushes.length, "pushes with the registry Secret").toBeGreaterThan(0);
    }
  },
);
