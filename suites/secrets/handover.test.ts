import { expect, Failure, type Secret, secrets, suite } from "func-conformance";
import { deployImage, pushers } from "../images.ts";

const scenario = suite("secrets");

// knative/func issue 4081.
scenario(
  "secret-handover",
  {
    title: "The operator rebuilds with the registry Secret that the CLI wrote",
    level: "must",
    needs: ["cli:sync", "operator:repository", "operator:builds"],
  },
  async ({ functions, cli, cluster, middleware, environment }) => {
    const { project, repository, workload } = await functions.published();
    const outdated = { middleware: middleware.previous, realMiddleware: true, commit: repository.head };
    const { image } = await project.pushFunction(outdated);
    await cli.login(project);

    const cwd = await repository.checkout();
    await cli.succeeds(deployImage(image), { cwd });

    const resource = functions.get("hello");
    const secretName = (await resource.read()).spec.registry?.authSecretRef?.name;
    if (!secretName) throw new Failure("The Function that the CLI wrote names no registry Secret.");
    requireDockerConfigJson(await cluster.get(secrets, secretName));

    await resource.reaches("MiddlewareUpToDate", { reason: "UpToDate" });
    await workload.ready();
    expect(await workload.invoke()).toMatchObject({ middleware: middleware.latest });
    if (!environment.has("env:registry-gateway")) return;
    // Only that Secret holds this login, and the CLI was told not to push.
    expect(await pushers(project), "who pushed the rebuilt image").toEqual([project.account.username]);
  },
);

function requireDockerConfigJson({ type = "Opaque", data = {} }: Secret): void {
  if (type === "kubernetes.io/dockerconfigjson" && ".dockerconfigjson" in data) return;
  const wanted = "type kubernetes.io/dockerconfigjson with key .dockerconfigjson";
  const seen = `type ${type} with key ${Object.keys(data).join(", ")}`;
  throw new Failure(`The CLI wrote the registry Secret as ${seen}, but the operator needs ${wanted}.`, {
    wanted,
    seen,
  });
}
