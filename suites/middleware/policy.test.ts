import { isDeepStrictEqual } from "node:util";
import { configMaps, suite } from "func-conformance";
import { configure, rebuilt, reconciled, untouched } from "../shared/operator-steps.ts";

const scenario = suite("middleware", {
  harm: "wrong-result",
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
    upstreamTests: ["update / the ConfigMap decides"],
    basis: "documented",
    source:
      "func-operator v0.3.2, test/e2e/func_middleware_update_test.go: a change of the ConfigMap reaches Functions without a setting of their own",
    judges: ["operator", "operatorCli"],
    covers: ["ConfigMap: autoUpdateMiddleware", "condition MiddlewareUpToDate"],
  },
  async (fixtures) => {
    const { check, functions, operators, middleware } = fixtures;
    await configure(fixtures, { autoUpdateMiddleware: "false" });
    await operators.start();
    const hello = await functions.deployed({ middleware: middleware.previous });
    const resource = await functions.manage(hello);
    await check("the status names the operator's setting", () =>
      resource.reaches("MiddlewareUpToDate", { reason: SKIPPED, message: /operator/ }),
    );
    await check("false holds the rebuild back", () => untouched(fixtures, hello));

    await configure(fixtures, { autoUpdateMiddleware: "true" });

    await check("true starts the rebuild", { harm: "outage" }, async () => {
      await resource.reaches("MiddlewareUpToDate", { reason: "UpToDate" });
      await rebuilt(hello, resource);
    });
  },
);

scenario(
  "middleware-policy-in-function",
  {
    title: "A Function's own autoUpdateMiddleware wins over the ConfigMap's, both false over true and true over false",
    level: "must",
    upstreamTests: ["update / the Function decides"],
    basis: "documented",
    source: "func-operator v0.3.2, README.md: a Function's setting always takes priority over the operator's default",
    judges: ["operator", "operatorCli"],
    covers: ["spec.autoUpdateMiddleware", "ConfigMap: autoUpdateMiddleware"],
  },
  async (fixtures) => {
    const { check, functions, operators, middleware } = fixtures;
    await configure(fixtures, { autoUpdateMiddleware: "false" });
    await operators.start();
    const hello = await functions.deployed({ middleware: middleware.previous });
    const resource = await functions.manage(hello, { autoUpdate: false });
    await check("the status names the Function's setting", () =>
      resource.reaches("MiddlewareUpToDate", { reason: SKIPPED, message: /function/ }),
    );

    await configure(fixtures, { autoUpdateMiddleware: "true" });

    await check("false wins over true", () => untouched(fixtures, hello));

    await configure(fixtures, { autoUpdateMiddleware: "false" });
    // An operator that still held the ConfigMap's true would rebuild for the wrong reason.
    await fixtures.timeline.settled(1.5);
    await resource.patch({ spec: functions.spec({ url: hello.repository.url, autoUpdate: true }) });

    await check("true wins over false", { after: "false wins over true", harm: "outage" }, () =>
      rebuilt(hello, resource),
    );
  },
);

scenario(
  "middleware-policy-unreadable",
  {
    title: "An autoUpdateMiddleware that is not a boolean is reported, and permits no rebuild",
    level: "should",
    basis: "advice",
    source: "Somebody who mistypes the setting to stop rebuilds should be told, and get none",
    covers: ["ConfigMap: autoUpdateMiddleware"],
  },
  async (fixtures) => {
    const { check, functions, operators, middleware } = fixtures;
    await configure(fixtures, { autoUpdateMiddleware: "off" });
    await operators.start();
    const hello = await functions.deployed({ middleware: middleware.previous });

    const resource = await functions.manage(hello);

    await check("it is reported", () =>
      resource.reaches("MiddlewareUpToDate", { status: "False", reason: "MiddlewareCheckFailed" }),
    );
    await check("nothing is rebuilt", () => untouched(fixtures, hello));
  },
);

scenario(
  "middleware-policy-in-status",
  {
    title:
      "The status says whether updates are on and who decided: the Function, the ConfigMap, or the default of true",
    level: "must",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: Configuring Automatic Middleware Updates, and Function Status",
    needs: ["operator:status-details"],
    covers: [
      "spec.autoUpdateMiddleware",
      "ConfigMap: autoUpdateMiddleware",
      "status.middleware.autoUpdate.enabled",
      "status.middleware.autoUpdate.source",
      "SYSTEM_NAMESPACE",
    ],
  },
  async (fixtures) => {
    const { check, functions, operators, cluster } = fixtures;
    // Only the one in the operator's namespace counts.
    const metadata = { name: "func-operator-controller-config" };
    await cluster.create(configMaps, { metadata, data: { autoUpdateMiddleware: "false" } });
    await configure(fixtures, { autoUpdateMiddleware: null });
    await operators.start();
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    await reconciled(fixtures, hello, resource);
    const inConfig = (value: string | null): Promise<unknown> => configure(fixtures, { autoUpdateMiddleware: value });
    const inFunction = (value: boolean | null): Promise<unknown> =>
      resource.patch({ spec: { autoUpdateMiddleware: value } });

    const then = (name: string, enabled: boolean, source: string): Promise<boolean> =>
      check(name, () =>
        resource.until(`report enabled: ${enabled} from the ${source}`, (now) =>
          isDeepStrictEqual(now.status?.middleware?.autoUpdate, { enabled, source }),
        ),
      );
    await then("neither is set", true, "operator");
    await inConfig("false");
    await then("the ConfigMap says false", false, "operator");
    await inFunction(true);
    await then("the Function says true", true, "function");
    await inFunction(null);
    await then("the Function's setting is removed", false, "operator");
    await inConfig(null);
    await then("the ConfigMap's key is removed", true, "operator");
    await inFunction(false);
    await then("the Function says false", false, "function");
  },
);
