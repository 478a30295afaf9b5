import { setTimeout as delay } from "node:timers/promises";
import { Failure, type Fixtures, type Published, suite } from "func-conformance";
import { buildsEnded } from "../shared/builds.ts";
import { IMAGE_PUSH, REFUSE_PUSH } from "../shared/images.ts";
import { reportsFailure } from "../shared/operator-steps.ts";

const MOST_BUILDS_BEFORE_PAUSE = 6;

const scenario = suite("middleware", {
  harm: "wrong-result",
  needs: ["operator:builds", "env:registry-gateway"],
  judges: ["operator", "operatorCli"],
});

// The gentlest back-off in use, client-go's from 1 ms, pauses for twice this long after its 13th failure.
const PAUSE_SECONDS = 2;
const MOST_BUILDS = 15;

/** Watches the gaps between builds, until one holds a pause with no write, clone or push. */
async function expectPause(fixtures: Fixtures, { namespace, workload }: Published): Promise<void> {
  const { timeline, signal } = fixtures;
  // An operator that stays busy without building has bounded its builds too.
  for (let watches = 0; watches < 4 * MOST_BUILDS; watches++) {
    await buildsEnded(fixtures, namespace);
    if ((await workload.builds()).length > MOST_BUILDS) {
      const wanted = `a pause of ${PAUSE_SECONDS}s within ${MOST_BUILDS} builds`;
      throw new Failure(`The operator ran more than ${MOST_BUILDS} failing builds back to back.`, {
        wanted,
        seen: "no pause",
      });
    }
    const since = Date.now();
    await delay(PAUSE_SECONDS * 1000, undefined, { signal });
    if ((await timeline.workSince(since)).length === 0) return;
  }
}

scenario(
  "middleware-failing-build-bounded",
  {
    title: "A rebuild that keeps failing is reported and not repeated without pause, while the old revision serves",
    level: "should",
    basis: "expected",
    source:
      "Kubernetes API conventions: a failure shows in the conditions, is retried with back-off, and a failed update leaves what runs in place",
  },
  async (fixtures) => {
    const { functions, middleware, check } = fixtures;
    const hello = await functions.deployed({ middleware: middleware.previous });
    await hello.project.setFaults([REFUSE_PUSH]);

    const resource = await functions.manage(hello);

    await hello.project.sees("a build's push", { ...IMAGE_PUSH, status: 400 });
    await check("the failure is reported", () => reportsFailure(resource));
    await check("Ready is false", () => resource.reaches("Ready", { status: "False" }));
    await check.equal("the old revision serves", "v1", async () => (await hello.workload.invoke()).reply, {
      harm: "outage",
    });
    await check("the builds pause", () => expectPause(fixtures, hello));
  },
);

scenario(
  "middleware-failing-build-backs-off",
  {
    title: "A rebuild that keeps failing soon pauses for longer than an attempt takes",
    level: "should",
    basis: "advice",
    source: "Builds are costly, and a back-off that starts at milliseconds runs many of them back to back",
  },
  async ({ functions, middleware, timeline }) => {
    const hello = await functions.deployed({ middleware: middleware.previous });
    await hello.project.setFaults([REFUSE_PUSH]);
    const start = Date.now();
    const resource = await functions.manage(hello);
    await hello.project.sees("a build's push", { ...IMAGE_PUSH, status: 400 });
    await reportsFailure(resource);
    const attemptSeconds = Math.ceil((Date.now() - start) / 1000);

    // A silence of one attempt's length could still be part of an attempt.
    await timeline.settled(2 * attemptSeconds);
    // Where builds fail quickly, even a back-off from milliseconds reaches that pause in time, after ten or so.
    const { length } = await hello.workload.builds();
    if (length > MOST_BUILDS_BEFORE_PAUSE)
      throw new Failure(`It ran ${length} builds before it paused.`, { step: "rest", cause: "restless" });
  },
);
