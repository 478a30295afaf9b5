// The CLI leaves a registry Secret for the operator, which needs it only at a later rebuild.
import { Failure, type Fixtures, intentOf, type Published, type Secret, secrets, suite } from "func-conformance";
import { deployImage, pushers } from "../shared/images.ts";
import { runsLatest } from "../shared/operator-steps.ts";

const scenario = suite("secrets", {
  harm: "outage",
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
    eachRuntime: true,
    needs: ["operator:builds"],
    judges: ["cli", "operator", "operatorCli"],
  },
  async (fixtures) => {
    const { functions, middleware, check } = fixtures;
    const hello = await functions.published();
    const { project, repository, workload } = hello;
    const outdated = { middleware: middleware.previous, realMiddleware: true, commit: repository.head };
    const { image } = await project.pushFunction(outdated);

    const written = formatOf(await handOver(fixtures, hello, image));

    try {
      await functions.get().reaches("MiddlewareUpToDate", { reason: "UpToDate" });
    } catch (error) {
      // The cause is the operator's own condition. If that is about something else, the format is not to blame.
      const isRefused = written !== FORMAT && error instanceof Failure && /secret/i.test(error.cause ?? "");
      throw isRefused ? wrongFormat(written, `The operator refused it: ${error.message}`) : error;
    }
    await workload.ready();
    await check("the latest middleware runs", () => runsLatest(fixtures, hello));
    // Only that Secret holds this login, and the CLI was told not to push.
    await check.equal("the developer's login pushes", [project.account.username], () => pushers(project), {
      needs: ["env:registry-gateway"],
    });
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

    if (written !== FORMAT) throw wrongFormat(written);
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

function wrongFormat(written: string, consequence = ""): Failure {
  const fault = `The CLI wrote the registry Secret as ${written}, but func-operator and the kubelet require ${FORMAT}.`;
  return new Failure(`${fault}\n\n${consequence}`.trim(), {
    owner: "cli",
    step: "the registry Secret's format",
    wanted: FORMAT,
    seen: written,
  });
}
