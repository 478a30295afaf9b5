import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { get } from "node:https";
import { setTimeout as delay } from "node:timers/promises";
import {
  clusterRoleBindings,
  conditionOf,
  expect,
  type Fixtures,
  type FunctionObject,
  type OwnOperator,
  serverCertificate,
  suite,
  writeFiles,
  z,
} from "func-conformance";
import { jsonOf } from "../shared/json.ts";
import { concluded, reconciled, untouched } from "../shared/operator-steps.ts";

const scenario = suite("lifecycle", { harm: "wrong-result", operator: "own", judges: ["operator"] });
const LOG_LINE = z.record(z.string(), z.unknown());

/** Metrics cannot be watched, so they are polled. Resolves with the first page that counts a successful pass. */
function firstPass({ timeline }: Fixtures, { metricsUrl }: OwnOperator): Promise<string> {
  return timeline.waitFor("a successful pass in controller_runtime_reconcile_total", async (signal) => {
    for (;;) {
      const page = await fetch(metricsUrl, { signal }).then(
        (response) => response.text(),
        () => "",
      );
      if (/^controller_runtime_reconcile_total\{.*result="success".*\} [1-9]/m.test(page)) return page;
      await delay(100, undefined, { signal });
    }
  });
}

scenario(
  "operator-probes-and-metrics",
  {
    title: "A working operator answers its probes, and counts its passes in its metrics",
    level: "must",
    upstreamTests: ["metrics / the manager runs"],
    basis: "documented",
    source:
      "func-operator v0.3.2, config/manager/manager.yaml for the probes, and test/e2e/metrics_test.go for the metric",
    covers: ["operator --health-probe-bind-address", "operator --metrics-bind-address", "operator --metrics-secure"],
  },
  async (fixtures) => {
    const { check, functions, operators, signal } = fixtures;
    const operator = await operators.start();
    const hello = await functions.deployed();
    await reconciled(fixtures, hello, await functions.manage(hello));

    await check("passes are counted", () => firstPass(fixtures, operator));
    for (const path of ["/healthz", "/readyz"]) {
      const status = (): Promise<unknown> =>
        fetch(operator.healthUrl + path, { signal }).then(
          (answer) => answer.status,
          () => "no answer",
        );
      await check.equal(path, 200, status, { harm: "outage" });
    }
  },
);

scenario(
  "operator-clone-metric",
  {
    title: "An operator counts its clones in git_clone_duration_seconds",
    level: "should",
    harm: "cosmetic",
    basis: "advice",
    source: "Upstream's operator exports this metric without documenting it, and dashboards may rely on it",
  },
  async (fixtures) => {
    const { functions, operators } = fixtures;
    const operator = await operators.start();
    await functions.manageUntil(await functions.deployed(), "Ready");

    const clones = /^git_clone_duration_seconds_count (\d+)/m.exec(await firstPass(fixtures, operator))?.[1];
    expect(Number(clones ?? 0), "the clones in git_clone_duration_seconds").toBeGreaterThan(0);
  },
);

scenario(
  "operator-structured-log",
  {
    title: "With --zap-encoder=json, a failure is logged as JSON with the Function's namespace and name",
    level: "should",
    harm: "cosmetic",
    basis: "advice",
    source: "One operator serves many Functions, and such fields let a log be filtered for one",
    covers: ["operator --zap-encoder"],
  },
  async ({ check, functions, operators, namespace, timeline }) => {
    await operators.start({ args: ["--zap-encoder=json"] });
    await functions.manage(await functions.published(), { gitSecret: "absent-login" });

    const line = await timeline.sees(
      "a log line that names the Secret",
      (happening) => happening.source === "operator" && happening.text.includes("absent-login"),
    );

    const fields = LOG_LINE.safeParse(jsonOf("text" in line ? line.text : "")).data;
    expect(fields ? "a JSON object" : "other text", "the line").toBe("a JSON object");
    await check.equal("the line has the name", "hello", () => fields?.name);
    await check.equal("the line has the namespace", namespace, () => fields?.namespace);
  },
);

/** The conditions of `before` that have another status or lastTransitionTime in `after`. */
function movedConditions(before: FunctionObject, after: FunctionObject): string[] {
  return (before.status?.conditions ?? [])
    .filter(({ type, status, lastTransitionTime }) => {
      const now = conditionOf(after, type);
      return now?.status !== status || now.lastTransitionTime !== lastTransitionTime;
    })
    .map(({ type }) => type)
    .sort();
}

scenario(
  "operator-restart-changes-nothing",
  {
    title: "An operator stops cleanly on SIGTERM, and its successor leaves a settled Function as it is",
    level: "should",
    basis: "expected",
    source:
      "Kubernetes conventions: a pod ends cleanly on SIGTERM, and lastTransitionTime moves only with a transition",
  },
  async (fixtures) => {
    const { check, functions, operators, timeline } = fixtures;
    const first = await operators.start();
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    await reconciled(fixtures, hello, resource);
    await concluded(resource);
    // Times are in whole seconds, and this takes longer than one.
    await timeline.settled(1.5);
    const before = await resource.read();

    await check.equal("SIGTERM ends it with 0", 0, async () => (await first.stop()).code);
    await firstPass(fixtures, await operators.start());

    await check("nothing is rebuilt", () => untouched(fixtures, hello));
    await check.equal("no condition moves", [], async () => movedConditions(before, await resource.read()));
  },
);

/** How the metrics answer over HTTPS to a caller with this token, once their port is open: a status or an error code. */
function secureAnswer(
  { timeline }: Fixtures,
  { metricsUrl }: OwnOperator,
  ca: string,
  token?: string,
): Promise<number | string> {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  return timeline.waitFor("the port of the metrics open", async (signal) => {
    for (;;) {
      const request = get(metricsUrl.replace(/^http:/, "https:"), { ca, headers, signal, agent: false });
      const answer = await once(request, "response").then(
        ([response]: IncomingMessage[]) => response?.resume().statusCode ?? 0,
        (error: NodeJS.ErrnoException) => error.code ?? error.message,
      );
      if (answer !== "ECONNREFUSED") return answer;
      await delay(100, undefined, { signal });
    }
  });
}

/** To judge a token takes rights that a manifest need not grant unless it turns secure metrics on itself. */
async function allowReviews({ cluster, operators, own, timeline }: Fixtures): Promise<void> {
  const name = await operators.systemNamespace();
  const group = `system:serviceaccounts:${name}`;
  await cluster.kubectl([
    "create",
    "clusterrolebinding",
    name,
    "--clusterrole=system:auth-delegator",
    `--group=${group}`,
  ]);
  own({
    [Symbol.asyncDispose]: async (): Promise<void> => void (await cluster.kube.delete(clusterRoleBindings, { name })),
  });
  const question = ["auth", "can-i", "create", "tokenreviews", "--as=anyone", `--as-group=${group}`];
  await timeline.waitFor("the API server learn of that binding", async (signal) => {
    while ((await cluster.kubectl(question)).code !== 0) signal.throwIfAborted();
  });
}

scenario(
  "operator-secure-metrics",
  {
    title:
      "With --metrics-secure, the metrics are served with the given certificate, and to no caller without the right",
    level: "should",
    upstreamTests: ["metrics / served"],
    harm: "security",
    basis: "documented",
    source: "func-operator v0.3.2, cmd/main.go: the help of the --metrics flags, and the filter on that endpoint",
    covers: [
      "operator --metrics-secure",
      "operator --metrics-cert-path",
      "operator --metrics-cert-name",
      "operator --metrics-cert-key",
    ],
  },
  async (fixtures) => {
    const { check, functions, operators, cli, cluster, plant } = fixtures;
    const { ca, cert, key } = await serverCertificate(["127.0.0.1"]);
    const dir = await cli.directory();
    await writeFiles(dir, { "own.crt": cert, "own.key": key });
    const files = [`--metrics-cert-path=${dir}`, "--metrics-cert-name=own.crt", "--metrics-cert-key=own.key"];
    const operator = await operators.start({ args: ["--metrics-secure=true", ...files] });
    await functions.manageUntil(await functions.published(), "SourceReady");

    await check("a caller with no token is refused", async () => {
      expect(await secureAnswer(fixtures, operator, ca)).toBeOneOf([401, 403]);
    });
    await check("an account with no rights is refused", { needs: ["env:cluster-admin"] }, async () => {
      await allowReviews(fixtures);
      const token = plant((await cluster.kubectl(["create", "token", "default"])).stdout.trim());
      expect(await secureAnswer(fixtures, operator, ca, token)).toBe(403);
    });
  },
);
