import { currentCondition, expect, knativeServices, suite } from "func-conformance";
import { complains, concluded, HEALS, imageFate, reconciled } from "../shared/operator-steps.ts";

const scenario = suite("lifecycle", {
  harm: "outage",
  needs: ["operator:first-deploy", "operator:builds"],
  judges: ["operator"],
});
const OWNED = { owner: "operator" } as const;

scenario(
  "source-ref-change-redeploys",
  {
    title: "The image is under spec.registry.path, and a change of reference deploys that reference's code",
    level: "should",
    basis: "expected",
    source: "Kubernetes convention: a controller brings what runs in line with an edited spec",
    judges: ["operator", "operatorCli"],
  },
  async ({ check, functions }) => {
    const hello = await functions.published({ funcYaml: { registry: undefined } });
    await hello.repository.commit(hello.source({ reply: "next" }), { branch: "next" });
    const resource = await functions.manage(hello, OWNED);
    await resource.reaches("Ready");
    await check("the image is under spec.registry.path", { harm: "wrong-result" }, async () => {
      const [repository = ""] = (await hello.workload.image()).split("@");
      expect(repository.slice(0, hello.project.prefix.length)).toBe(hello.project.prefix);
    });

    await resource.patch({ spec: { source: { reference: "next" } } });

    await check.equal("the new reference's code runs", "next", async () => {
      await concluded(resource);
      return (await hello.workload.invoke()).reply;
    });
  },
);

scenario(
  "source-workload-restored",
  {
    title: "A Service that the operator owns is deployed again when somebody deletes it",
    level: "should",
    basis: "advice",
    source: "A workload that the operator deploys should not stay away until somebody edits its Function",
    judges: ["operator", "operatorCli"],
  },
  async ({ functions, cluster }) => {
    const hello = await functions.deployed();
    const before = await hello.workload.service();
    await functions.manageUntil(hello, "Ready", OWNED);

    await cluster.delete(knativeServices, "hello");

    await hello.workload.replaced(before);
  },
);

scenario(
  "source-name-conflict",
  {
    title: "A second Function for the same name neither replaces nor removes the first one's workload",
    level: "should",
    harm: "data-loss",
    basis: "advice",
    source: "Two Functions that name one workload would otherwise overwrite and delete it in turn",
  },
  async ({ check, functions, timeline }) => {
    const hello = await functions.deployed();
    await functions.manageUntil(hello, "Ready", OWNED);
    await hello.repository.commit(hello.source({ reply: "intruder" }), { branch: "other" });

    const second = await functions.manage(hello, { ...OWNED, name: "a-second", branch: "other" });
    const reported = await second.until(
      "become Ready or name the conflict",
      (now) => currentCondition(now, "Ready")?.status === "True" || complains(now, "hello"),
      HEALS,
    );
    await second.delete();
    await second.gone();

    await check.equal("the first one's image is kept", "kept", async () => {
      await timeline.settled();
      return imageFate(hello);
    });
    await check.equal(
      "the second one names the conflict",
      "a conflict",
      () => (complains(reported, "hello") ? "a conflict" : "Ready"),
      { harm: "wrong-result" },
    );
  },
);

scenario(
  "source-delete-spares-registered",
  {
    title: "Deleting a Function with spec.source spares a workload that a Function with spec.repository names too",
    level: "should",
    harm: "data-loss",
    basis: "advice",
    source: "A user who moves to the newer schema creates the new Function first, and then deletes the old one",
    waives: { "nothing-left-behind": "the workload now belongs to the other Function" },
    needs: ["operator:repository"],
  },
  async (fixtures) => {
    const { functions, timeline } = fixtures;
    const hello = await functions.deployed();
    const old = await functions.manage(hello, OWNED);
    await reconciled(fixtures, hello, old);
    await functions.manageUntil(hello, "Ready", { name: "successor" });

    await old.delete();

    await old.gone();
    await timeline.settled();
    await hello.workload.service();
  },
);

scenario(
  "source-registry-path-wins",
  {
    title: "spec.registry.path wins over an image in func.yaml",
    level: "should",
    harm: "data-loss",
    basis: "advice",
    source: "A fork's func.yaml often names its author's image, to which the Function's owner cannot or must not push",
    judges: ["operator", "operatorCli"],
  },
  async ({ functions, registry }) => {
    const project = await registry.project();
    const hello = await functions.published({ registry: project, funcYaml: { image: `${project.prefix}/authors` } });

    await functions.manageUntil(hello, "Ready", OWNED);

    const [repository] = (await hello.workload.image()).slice(project.prefix.length).split(/[:@]/);
    expect(repository, "the image's name under that path").toBe("/hello");
  },
);
