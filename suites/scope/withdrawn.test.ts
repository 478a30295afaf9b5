import { type Secret, secrets, secretText, suite } from "func-conformance";
import { configure, rebuilt } from "../shared/operator-steps.ts";

const scenario = suite("scope", {
  needs: ["operator:global-credential", "operator:builds", "operator:repository", "env:registry-gateway"],
  operator: "own",
  judges: ["operator"],
});

scenario(
  "derived-secret-withdrawn",
  {
    title: "A withdrawn login stays in no copy, even when its Secret is only emptied or the Function has gone",
    level: "should",
    harm: "security",
    basis: "advice",
    source: "Whoever withdraws a login cannot know of the copies that an operator made",
  },
  async (fixtures) => {
    const { functions, cluster, operators, middleware, check } = fixtures;
    const source = { namespace: await operators.systemNamespace(), name: "global-login" };
    await configure(fixtures, { registrySecret: source.name });
    const operator = await operators.start();
    const hello = await functions.deployed({ middleware: middleware.previous });
    await hello.project.secret(source);
    const resource = await functions.manage(hello, { registrySecret: undefined });
    await rebuilt(hello, resource);
    const hasCopy = (all: Secret[]): boolean =>
      all.some((secret) =>
        Object.keys(secret.data ?? {}).some((key) => secretText(secret, key)?.includes(hello.project.host)),
      );
    const copyGoes = (): Promise<unknown> =>
      cluster.untilList(secrets, "every copy of the login go", (all) => !hasCopy(all));
    const write = (document: string): Promise<unknown> =>
      cluster.patch(secrets, source, { stringData: { ".dockerconfigjson": document } });

    await check("an emptied Secret", async () => {
      await write("{}");
      await copyGoes();
    });
    await check("a deleted Function and a restart", async () => {
      await write(hello.project.dockerConfig());
      await cluster.untilList(secrets, "a copy of the login", hasCopy);
      await resource.reaches("Ready", { recovering: true });
      await resource.delete();
      await resource.gone();
      await operator.stop();
      await cluster.delete(secrets, source);
      await operators.start();
      await copyGoes();
    });
  },
);
