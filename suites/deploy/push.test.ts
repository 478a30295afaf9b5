import { chmod } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { expect, type RegistryProject, suite, writeFiles } from "func-conformance";
import { pushers } from "../images.ts";
import { localBuild, refusal } from "./developer.ts";

const scenario = suite("deploy", { operator: "none", needs: ["cli:build", "env:registry-gateway"], minutes: 10 });

function push({ prefix }: RegistryProject): string[] {
  return ["build", "--push", "--registry", prefix];
}

scenario(
  "push-docker-login",
  {
    title: "The login in the docker config is used with Basic and with Bearer registries",
    level: "must",
    needs: ["env:registry-hosts"],
  },
  async ({ cli, registry, runtime }) => {
    const cwd = await cli.directory(runtime.source());
    for (const challenge of ["basic", "bearer"] as const) {
      const project = await registry.project({ ownHost: { challenge } });
      await cli.login(project);

      await cli.succeeds(...localBuild({ runtime }, push(project), cwd));

      expect(await pushers(project), `who pushed to the ${challenge} registry`).toEqual([project.account.username]);
    }
  },
);

scenario(
  "push-credentials-from-variables",
  { title: "FUNC_USERNAME and FUNC_PASSWORD are used in preference to a saved login", level: "must" },
  async ({ cli, registry, runtime }) => {
    const project = await registry.project();
    await cli.login(project);
    const { username, password } = await project.addAccount();
    const cwd = await cli.directory(runtime.source());

    await cli.succeeds(
      ...localBuild({ runtime }, push(project), cwd, { FUNC_USERNAME: username, FUNC_PASSWORD: password }),
    );

    expect(await pushers(project), "who pushed").toEqual([username]);
  },
);

scenario(
  "push-credential-helper",
  { title: "A credential helper is used; a failing one is named, and an auth file takes its place", level: "should" },
  async ({ cli, registry, runtime }) => {
    const project = await registry.project();
    const [home, cwd, fromFile] = await Promise.all([
      cli.home(),
      cli.directory(runtime.source()),
      project.addAccount(),
    ]);
    const helper = join(home, "bin", "docker-credential-vault");
    await writeFiles(home, {
      ".docker/config.json": '{"auths": {}, "credsStore": "vault"}',
      "bin/docker-credential-vault": '#!/bin/sh\ncat "$HOME/vault.json" || exit 1\n',
      "vault.json": JSON.stringify({ Username: project.account.username, Secret: project.account.password }),
      "auth.json": project.dockerConfig(fromFile),
    });
    await chmod(helper, 0o755);
    const env = { PATH: [dirname(helper), cli.path].join(delimiter) };

    await cli.succeeds(...localBuild({ runtime }, push(project), cwd, env));
    await writeFiles(home, { "vault.json": null });
    const locked = refusal(
      await cli.run(...localBuild({ runtime }, push(project), cwd, env)),
      "a credential helper that fails",
    );
    await cli.succeeds(
      ...localBuild({ runtime }, [...push(project), "--registry-authfile", join(home, "auth.json")], cwd, env),
    );

    expect(locked, "the error").toContain("docker-credential-vault");
    expect(locked, "the error").toContain(project.host);
    expect(await pushers(project), "who pushed").toEqual([project.account.username, fromFile.username]);
  },
);

scenario(
  "push-insecure-is-per-registry",
  {
    title: "--registry-insecure is needed once for an untrusted registry, and is not carried over to another",
    level: "should",
    needs: ["env:registry-hosts"],
  },
  async ({ cli, registry, runtime }) => {
    const first = await registry.project({ ownHost: { tls: true } });
    const second = await registry.project({ ownHost: { tls: true } });
    await cli.login(first);
    await cli.login(second);
    const cwd = await cli.directory(runtime.source());

    refusal(await cli.run(...localBuild({ runtime }, push(first), cwd)), "an untrusted registry");
    await cli.succeeds(...localBuild({ runtime }, [...push(first), "--registry-insecure"], cwd));
    await cli.succeeds(...localBuild({ runtime }, ["build", "--push"], cwd));

    refusal(await cli.run(...localBuild({ runtime }, push(second), cwd)), "another untrusted registry");
    expect(await second.requests({ auth: "accepted" }), "requests with credentials to the other registry").toEqual([]);
  },
);
