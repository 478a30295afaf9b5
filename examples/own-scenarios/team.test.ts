import { expect, suite } from "func-conformance";

const scenario = suite("team");

scenario(
  "team-annotation-kept",
  { title: "The operator leaves our cost-centre annotation alone", level: "must" },
  async ({ functions }) => {
    const hello = await functions.deployed();

    const resource = await functions.manage(hello, { annotations: { "example.com/cost-centre": "42" } });

    const ready = await resource.reaches("Ready");
    expect(ready.metadata.annotations).toMatchObject({ "example.com/cost-centre": "42" });
  },
);
