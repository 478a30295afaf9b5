import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { get } from "node:https";
import { setTimeout as delay } from "node:timers/promises";
import {
  clusterRoleBindings,
  expect,
  type Fixtures,
  type OwnOperator,
  serverCertificate,
  suite,
  writeFiles,
} from "func-conformance";
import { movedConditions, reconciled, untouched } from "../shared/operator-steps.ts";

const scenario = suite("lifecycle", { operator: "own", judges: ["operator"] });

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
    basis: "documented",
    source:
      "func-operator v0.3.2, config/manager/manager.yaml for the probes, and test/e2e/metrics_test.go for the metric",
    covers: ["operator --health-probe-bind-address", "operator --metrics-bind-address", "operator --metrics-secure"],
  },
  async (fixtures) => {
    const { functions, operators, signal } = fixtures;
    const operator = await operators.start();
    const hello = await functions.deployed();
    await reconciled(fixtures, hello, await functions.manage(hello));

    await firstPass(fixtures, operator);
    for (const path of ["/healthz", "/readyz"]) {
      const answer = await fetch(operator.healthUrl + path, { signal }).catch(() => signal.throwIfAborted());
      expect(answer ? answer.status : "no answer", path).toBe(200);
    }
  },
);

scenario(
  "operator-clone-metric",
  {
    title: "An operator counts its clones in git_clone_duration_seconds",
    level: "should",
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
    basis: "advice",
    source: "One operator serves many Functions, and such fields let a log be filtered for one",
    covers: ["operator --zap-encoder"],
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
    expect(fields?.name, "the line's name").toBe("hello");
    expect(fields?.namespace === namespace, "the line has the Function's namespace").toBe(true);
  },
);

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
    const { functions, operators, timeline } = fixtures;
    const first = await operators.start();
    const hello = await functions.deployed();
    const resource = await functions.manage(hello);
    await reconciled(fixtures, hello, resource);
    await timeline.settled();
    const before = await resource.read();

    expect((await first.stop()).code, "the exit code after SIGTERM").toBe(0);
    await firstPass(fixtures, await operators.start());

    await untouched(fixtures, hello);
    expect(movedConditions(before, await resource.read()).join(), "the conditions that moved").toBe("");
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
    const { functions, operators, cli, cluster, plant } = fixtures;
    const { ca, cert, key } = await serverCertificate(["127.0.0.1"]);
    const dir = await cli.directory();
    await writeFiles(dir, { "own.crt": cert, "own.key": key });
    const files = [`--metrics-cert-path=${dir}`, "--metrics-cert-name=own.crt", "--metrics-cert-key=own.key"];
    const operator = await operators.start({ args: ["--metrics-secure=true", ...files] });
    await functions.manageUntil(await functions.published(), "SourceReady");

    expect(await secureAnswer(fixtures, operator, ca), "the answer to a caller with no token").toBeOneOf([401, 403]);
    if (!fixtures.environment.has("env:cluster-admin")) return;
    await allowReviews(fixtures);
    const token = plant((await cluster.kubectl(["create", "token", "default"])).stdout.trim());
    expect(await secureAnswer(fixtures, operator, ca, token), "the answer to an account with no rights").toBe(403);
  },
);
