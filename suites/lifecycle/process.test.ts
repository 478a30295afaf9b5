import { setTimeout as delay } from "node:timers/promises";
import { expect, type Fixtures, type OwnOperator, suite } from "func-conformance";
import { untouched } from "../operator-steps.ts";

const scenario = suite("lifecycle", { operator: "own" });

/** Metrics cannot be watched, so they are polled. Resolves with the first page that counts a successful pass. */
function firstPass({ timeline }: Fixtures, { metricsUrl }: OwnOperator): Promise<string> {
  return timeline.waitFor("a successful pass in controller_runtime_reconcile_total", async (signal) => {
    for (;;) {
      const page = await fetch(metricsUrl, { signal }).then(
        (response) => response.text(),
        () => "",
      );
      if (/^controller_runtime_reconcile_total\{controller="function",result="success"\} [1-9]/m.test(page))
        return page;
      await delay(100, undefined, { signal });
    }
  });
}

scenario(
  "operator-probes-and-metrics",
  { title: "A working operator answers its probes, and counts its passes and clones in its metrics", level: "must" },
  async (fixtures) => {
    const { functions, operators } = fixtures;
    const operator = await operators.start();
    await functions.manageUntil(await functions.deployed(), "Ready");

    const clones = /^git_clone_duration_seconds_count (\d+)/m.exec(await firstPass(fixtures, operator))?.[1];
    expect(Number(clones ?? 0), "the clones in git_clone_duration_seconds").toBeGreaterThan(0);
    for (const path of ["/healthz", "/readyz"]) expect((await fetch(operator.healthUrl + path)).status, path).toBe(200);
  },
);

scenario(
  "operator-structured-log",
  {
    title: "With --zap-encoder=json, a failure is logged as JSON with the Function's namespace and name",
    level: "should",
  },
  async ({ functions, operators, namespace, timeline }) => {
    await operators.start({ args: ["--zap-encoder=json"] });
    await functions.manage(await functions.published(), { gitSecret: "absent-login" });

    const line = await timeline.sees(
      "a log line that names the Secret",
      (happening) => happening.source === "operator" && happening.text.includes("absent-login"),
    );

    const text = "text" in line ? line.text : "";
    expect(() => JSON.parse(text), "parsing the line").not.toThrow();
    const fields = JSON.parse(text);
    expect([fields.namespace, fields.name], "the line's namespace and name").toEqual([namespace, "hello"]);
  },
);

scenario(
  "operator-restart-changes-nothing",
  {
    title: "An operator stops cleanly on SIGTERM, and its successor leaves a settled Function as it is",
    level: "should",
  },
  async (fixtures) => {
    const { functions, operators, timeline } = fixtures;
    const first = await operators.start();
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    await resource.reaches("Ready");
    await timeline.settled();
    const { status } = await resource.read();

    expect((await first.stop()).code, "the exit code after SIGTERM").toBe(0);
    await firstPass(fixtures, await operators.start());

    await untouched(fixtures, hello);
    expect((await resource.read()).status?.conditions, "the conditions").toEqual(status?.conditions);
  },
);
