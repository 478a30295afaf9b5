import { suite } from "func-conformance";
import { configure, rebuilt, untouched } from "../operator-steps.ts";

const scenario = suite("middleware", {
  needs: ["operator:auto-update", "operator:builds"],
  operator: "own",
  judges: ["operator"],
});
const SKIPPED = "SkipMiddlewareUpdate";

scenario(
  "middleware-policy-in-config",
  {
    title: "The ConfigMap's autoUpdateMiddleware holds a rebuild back until it is turned on",
    level: "must",
    basis: "documented",
    source:
      "func-operator v0.3.2, test/e2e/func_middleware_update_test.go: a change of the ConfigMap reaches Functions without a setting of their own",
    judges: ["operator", "operatorCli"],
  },
  async (fixtures) => {
    const { functions, operators, middleware } = fixtures;
    await configure(fixtures, { autoUpdateMiddleware: "false" });
    await operators.start();
    const hello = await functions.deployed({ middleware: middleware.previous });
    const resource = await functions.manage(hello);
    await resource.reaches("MiddlewareUpToDate", { reason: SKIPPED, message: /operator/ });
    await untouched(fixtures, hello);

    await configure(fixtures, { autoUpdateMiddleware: "true" });

    await resource.reaches("MiddlewareUpToDate", { reason: "UpToDate" });
    await rebuilt(hello, resource);
  },
);

scenario(
  "middleware-policy-in-function",
  {
    title: "A Function's own autoUpdateMiddleware wins over the ConfigMap's, both false over true and true over false",
    level: "must",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: a Function's setting always takes priority over the operator's default",
    judges: ["operator", "operatorCli"],
  },
  async (fixtures) => {
    const { functions, operators, middleware } = fixtures;
    await configure(fixtures, { autoUpdateMiddleware: "false" });
    await operators.start();
    const hello = await functions.deployed({ middleware: middleware.previous });
    const resource = await functions.manage(hello, { autoUpdate: false });
    await resource.reaches("MiddlewareUpToDate", { reason: SKIPPED, message: /function/ });

    await configure(fixtures, { autoUpdateMiddleware: "true" });

    await untouched(fixtures, hello);

    await configure(fixtures, { autoUpdateMiddleware: "false" });
    // An operator that still held the ConfigMap's true would rebuild for the wrong reason.
    await fixtures.timeline.settled();
    await resource.patch({ spec: functions.spec({ url: hello.repository.url, autoUpdate: true }) });

    await rebuilt(hello, resource);
  },
);

scenario(
  "middleware-policy-unreadable",
  {
    title: "An autoUpdateMiddleware that is not a boolean is reported, and permits no rebuild",
    level: "should",
    basis: "advice",
    source: "Somebody who mistypes the setting to stop rebuilds should be told, and get none",
  },
  async (fixtures) => {
    const { functions, operators, middleware } = fixtures;
    await configure(fixtures, { autoUpdateMiddleware: "off" });
    await operators.start();
    const hello = await functions.deployed({ middleware: middleware.previous });

    const resource = await functions.manage(hello);

    await resource.reaches("MiddlewareUpToDate", { status: "False", reason: "MiddlewareCheckFailed" });
    await untouched(fixtures, hello);
  },
);
