import { expect, type Fixtures, type FunctionResource, suite } from "func-conformance";
import { concluded, reconciled, touch } from "../shared/operator-steps.ts";

const scenario = suite("lifecycle", {
  harm: "wrong-result",
  operator: "own",
  judges: ["operator"],
  needs: ["operator:cli-download", "operator:auto-update", "operator:status-details"],
  basis: "documented",
});
const ARCHITECTURE = "func-operator v0.3.2, docs/architecture.md";
const OFTEN = ["--func-cli-check-interval=1s"];

/** Which release an operator uses shows in the middleware that it offers to this function. */
async function offeredTo({ functions, middleware }: Fixtures): Promise<() => Promise<string | undefined>> {
  const hello = await functions.deployed({ middleware: middleware.previous });
  let resource: FunctionResource | undefined;
  let passes = 0;
  return async () => {
    if (resource) await touch(hello, resource, `login-${++passes}`);
    resource ??= await functions.manage(hello, { autoUpdate: false });
    return (await concluded(resource)).status?.middleware?.available;
  };
}

scenario(
  "operator-downloads-cli",
  {
    title: "An operator with no func downloads the latest release, and later takes up a newer one",
    level: "must",
    harm: "outage",
    source: `${ARCHITECTURE}: it looks for new releases of func at intervals, and downloads them`,
    covers: ["operator --func-cli-check-interval", "operator --func-cli-path"],
  },
  async (fixtures) => {
    const mirror = await fixtures.operators.mirror();
    const first = mirror.publish({ latestMiddleware: "91.0.0" });
    await fixtures.operators.start({ mirror, args: OFTEN });
    const offered = await offeredTo(fixtures);
    await first.considered();
    await fixtures.check.equal("the latest release is used", "91.0.0", offered);

    await fixtures.check.equal("a newer release is taken up", "92.0.0", async () => {
      await mirror.publish({ latestMiddleware: "92.0.0" }).considered();
      return offered();
    });
  },
);

scenario(
  "operator-download-verified",
  {
    title: "A release of func that cannot be verified is never run, and the operator goes on with the one that it has",
    level: "must",
    harm: "security",
    source: `${ARCHITECTURE}: a download is checked against its SHA-256, and installed atomically`,
  },
  async (fixtures) => {
    const mirror = await fixtures.operators.mirror();
    const sound = mirror.publish({ latestMiddleware: "91.0.0" });
    await fixtures.operators.start({ mirror, args: OFTEN });
    const offered = await offeredTo(fixtures);
    await sound.considered();

    for (const fault of ["no program", "wrong checksum", "no checksum"] as const) {
      await fixtures.check.equal(fault, { offered: "91.0.0", run: false }, async () => {
        const faulty = mirror.publish({ latestMiddleware: "92.0.0", fault });
        await faulty.considered();
        return { offered: await offered(), run: faulty.wasRun() };
      });
    }
  },
);

scenario(
  "operator-download-disabled",
  {
    title: "With --disable-func-cli-update, an operator uses the func that it was given and asks for no release",
    level: "must",
    source: "func-operator v0.3.2, the flag's help in cmd/main.go, and config/manager/manager.yaml, which sets it",
    covers: ["operator --disable-func-cli-update", "operator --func-cli-path"],
  },
  async (fixtures) => {
    const { functions, operators, timeline } = fixtures;
    const mirror = await operators.mirror();
    mirror.publish({ latestMiddleware: "91.0.0" });
    await operators.start({ mirror, disableCliUpdate: true, args: OFTEN });
    const hello = await functions.deployed();

    await reconciled(fixtures, hello, await functions.manage(hello, { autoUpdate: false }));

    await timeline.settled();
    expect([...new Set(mirror.requests)], "the requests for a release").toEqual([]);
  },
);
