import { suite } from "func-conformance";
import { configure, rebuilt, untouched } from "../operator-steps.ts";

const scenario = suite("middleware", { needs: ["operator:auto-update", "operator:builds"], operator: "own" });
const SKIPPED = "SkipMiddlewareUpdate";

scenario(
  "middleware-policy-in-config",
  { title: "The ConfigMap's autoUpdateMiddleware holds a rebuild back until it is turned on", level: "must" },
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
  { title: "A Function's own autoUpdateMiddleware wins over the ConfigMap's", level: "must" },
  async (fixtures) => {
    const { functions, operators, middleware } = fixtures;
    await configure(fixtures, { autoUpdateMiddleware: "false" });
    await operators.start();
    const hello = await functions.deployed({ middleware: middleware.previous });
    const resource = await functions.manage(hello, { autoUpdate: false });
    await resource.reaches("MiddlewareUpToDate", { reason: SKIPPED, message: /function/ });

    await configure(fixtures, { autoUpdateMiddleware: "true" });

    await untouched(fixtures, hello);
  },
);

scenario(
  "middleware-policy-unreadable",
  { title: "An autoUpdateMiddleware that is not a boolean is reported, and permits no rebuild", level: "should" },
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
