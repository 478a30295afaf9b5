// The CLI leaves a registry Secret for the operator, which needs it only at a later rebuild.
import {
  expect,
  Failure,
  type Fixtures,
  intentOf,
  type Published,
  type Secret,
  secrets,
  suite,
} from "func-conformance";
import { deployImage, pushers } from "../shared/images.ts";

const scenario = suite("secrets", {
  needs: ["cli:sync", "operator:repository"],
  basis: "documented",
  source:
    "func-operator v0.3.2, README.md: the registry Secret has the type kubernetes.io/dockerconfigjson; knative/func issue 4081",
});

const FORMAT = "type kubernetes.io/dockerconfigjson with key .dockerconfigjson";

scenario(
  "secret-handover",
  {
    title: "The operator rebuilds with the registry Secret that the CLI wrote",
    level: "must",
    needs: ["operator:builds"],
    judges: ["cli", "operator", "operatorCli"],
  },
  async (fixtures) => {
    const { functions, middleware, environment } = fixtures;
    const hello = await functions.published();
    const { project, repository, workload } = hello;
    const outdated = { middleware: middleware.previous, realMiddleware: true, commit: repository.head };
    const { image } = await project.pushFunction(outdated);

    const written = formatOf(await handOver(fixtures, hello, image));

    try {
      await functions.get().reaches("MiddlewareUpToDate", { reason: "UpToDate" });
    } catch (error) {
      if (written === FORMAT || !(error instanceof Failure)) throw error;
      const message = `The CLI wrote the registry Secret as ${written}, and the operator did not rebuild: ${error.message}`;
      throw new Failure(message, { wanted: FORMAT, seen: written, cause: error.cause });
    }
    await workload.ready();
    expect(await workload.invoke()).toMatchObject({ middleware: expect.toBeOneOf(middleware.rebuilt) });
    if (environment.has("env:registry-gateway")) {
      // Only that Secret holds this login, and the CLI was told not to push.
      expect(await pushers(project), "who pushed the rebuilt image").toEqual([project.account.username]);
    }
    requireFormat(written, "This operator tolerated it, but func-operator and the kubelet require");
  },
);

scenario(
  "secret-written-format",
  {
    title: "The registry Secret that the CLI writes has the type and the key that func-operator requires",
    level: "must",
    operator: "none",
    judges: ["cli"],
  },
  async (fixtures) => {
    const hello = await fixtures.functions.published();
    const { image } = await hello.project.pushFunction();

    const written = formatOf(await handOver(fixtures, hello, image));

    requireFormat(written, "func-operator and the kubelet require");
  },
);

/** Deploys from a checkout as a developer who is logged in, and returns the Secret that the new Function names. */
async function handOver({ cli, functions, cluster }: Fixtures, hello: Published, image: string): Promise<Secret> {
  await cli.login(hello.project);
  await cli.succeeds(deployImage(image), { cwd: await hello.repository.checkout() });
  const { registrySecret } = intentOf(await functions.get().read());
  if (registrySecret) return cluster.get(secrets, registrySecret);
  throw new Failure("The Function that the CLI wrote names no registry Secret.", { cause: "no authSecretRef" });
}

function formatOf({ type = "Opaque", data = {} }: Secret): string {
  const keys = ".dockerconfigjson" in data ? [".dockerconfigjson"] : Object.keys(data);
  return `type ${type} with key ${keys.join(", ")}`;
}

function requireFormat(written: string, whoRequires: string): void {
  if (written === FORMAT) return;
  const message = `The CLI is at fault: it wrote the registry Secret as ${written}. ${whoRequires} ${FORMAT}.`;
  throw new Failure(message, { wanted: FORMAT, seen: written });
}
