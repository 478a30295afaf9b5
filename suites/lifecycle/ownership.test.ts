import { currentCondition, expect, knativeServices, suite } from "func-conformance";
import { complains, HEALS } from "../operator-steps.ts";

const scenario = suite("lifecycle", { needs: ["operator:first-deploy", "operator:builds"] });
const OWNED = { owner: "operator" } as const;

scenario(
  "source-ref-change-redeploys",
  { title: "The image is REGISTRY/NAME, and a change of reference deploys that reference's code", level: "should" },
  async ({ functions }) => {
    const hello = await functions.published({ funcYaml: { registry: undefined } });
    await hello.repository.commit(hello.source({ reply: "next" }), { branch: "next" });
    const resource = await functions.manage(hello, OWNED);
    await resource.reaches("Ready");
    expect((await hello.workload.image()).replace(/(:latest)?@.*/, "")).toBe(`${hello.project.prefix}/hello`);

    await resource.patch({ spec: { source: { reference: "next" } } });

    await resource.reaches("Ready");
    expect(await hello.workload.invoke()).toMatchObject({ reply: "next" });
  },
);

scenario(
  "source-workload-restored",
  { title: "A Service that the operator owns is deployed again when somebody deletes it", level: "should" },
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
  { title: "A second Function for the same name neither replaces nor removes the first one's workload", level: "must" },
  async ({ functions, timeline }) => {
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

    expect(await hello.workload.image(), "the first Function's image").toBe(hello.pinned);
    await timeline.settled();
    expect(await hello.workload.image(), "the first Function's image").toBe(hello.pinned);
    expect(complains(reported, "hello"), "the second Function named the conflict").toBe(true);
  },
);
