// The volume that a remote build works on.

import { expect, type Fixtures, type Published, suite, volumeClaims } from "func-conformance";
import { untilRun } from "./until-run.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:remote-build"] });

interface ClaimSpec {
  storageClassName?: string;
  resources?: { requests?: { storage?: string } };
}

/** The claims of a build, whether the CLI makes them or has Tekton do it. From git, so that none has to be bound. */
async function claimsOf(
  fixtures: Fixtures,
  { project, repository }: Published,
  args: string[] = [],
  env?: Record<string, string>,
): Promise<{ size: string | undefined; storageClass: string | undefined }[]> {
  await fixtures.cli.login(project);
  const deploy = {
    args: [...fixtures.cli.gitFlags({ url: repository.url }), ...args],
    cwd: await repository.checkout(),
    env,
  };
  return untilRun(fixtures, deploy, async ({ spec: { workspaces = [] } }) => {
    const claims = new Map<string, ClaimSpec>();
    for (const workspace of workspaces) {
      const { claimName } = workspace.persistentVolumeClaim ?? {};
      const { volumeClaimTemplate } = workspace as { volumeClaimTemplate?: { spec: ClaimSpec } };
      if (claimName)
        claims.set(claimName, (await fixtures.cluster.until(volumeClaims, claimName, "appear", Boolean)).spec);
      if (volumeClaimTemplate) claims.set(workspace.name, volumeClaimTemplate.spec);
    }
    return [...claims.values()].map((spec) => ({
      size: spec.resources?.requests?.storage,
      storageClass: spec.storageClassName,
    }));
  });
}

scenario(
  "remote-claim-settings",
  {
    title: "A remote build works on a claim of the size and storage class that were asked for",
    level: "must",
    harm: "wrong-result",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_deploy.md: --pvc-size and --remote-storage-class",
    covers: [
      ...["--pvc-size", "FUNC_PVC_SIZE", "func.yaml build.pvcSize"],
      ...["--remote-storage-class", "func.yaml build.remoteStorageClass"],
    ],
  },
  async (fixtures) => {
    const { check } = fixtures;
    const funcYaml = { build: { pvcSize: "1100Mi", remoteStorageClass: "saved" } };
    const claims = async (name: string, args?: string[], env?: Record<string, string>): Promise<unknown> =>
      claimsOf(fixtures, await fixtures.functions.published({ name, funcYaml }), args, env);
    const variable = { FUNC_PVC_SIZE: "1200Mi" };

    await check.equal("func.yaml", [{ size: "1100Mi", storageClass: "saved" }], () => claims("saved"));
    await check.equal("variable", [{ size: "1200Mi", storageClass: "saved" }], () => claims("variable", [], variable));
    await check.equal("flags", [{ size: "1300Mi", storageClass: "flag" }], () =>
      claims("flag", ["--pvc-size", "1300Mi", "--remote-storage-class", "flag"], variable),
    );
  },
);

function mebibytes(quantity = ""): number {
  const [, number, prefix = "", binary] = /^([\d.]+)([kKMGT]?)(i?)$/.exec(quantity) ?? [];
  return (Number(number) * (binary ? 1024 : 1000) ** ["", "K", "M", "G", "T"].indexOf(prefix.toUpperCase())) / 2 ** 20;
}

scenario(
  "remote-claim-default-size",
  {
    title: "Any claim that a remote build gets without being asked has room for a build: 750Mi or more",
    level: "should",
    harm: "outage",
    basis: "expected",
    source: "Fixed in knative/func v1.23, pkg/pipelines/tekton/pipelines_provider.go: 256Mi filled up",
  },
  async (fixtures) => {
    const claims = await claimsOf(fixtures, await fixtures.functions.published());

    const small = claims.map(({ size }) => size).filter((size) => !(mebibytes(size) >= 750));
    expect(small, "the claims that are too small").toEqual([]);
  },
);

scenario(
  "remote-claim-grows",
  {
    title: "A larger --pvc-size also holds for a function that has been built before",
    level: "should",
    harm: "outage",
    basis: "advice",
    source: "A user passes that flag after a build has run out of space, so by then the smaller claim exists",
  },
  async (fixtures) => {
    const { check } = fixtures;
    const hello = await fixtures.functions.published();
    const sizes = async (size: string): Promise<unknown> =>
      (await claimsOf(fixtures, hello, ["--pvc-size", size])).map((claim) => claim.size);

    await check.equal("the first build", ["1Gi"], () => sizes("1Gi"));
    await check.equal("the second build", ["2Gi"], () => sizes("2Gi"), { after: "the first build" });
  },
);
