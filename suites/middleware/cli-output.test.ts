import { basicAuth, expect, type Fixtures, type FunctionResource, functionResources, suite } from "func-conformance";
import { complainsOf, HEALS, reconciled, reportsFailure, untouched } from "../shared/operator-steps.ts";

const scenario = suite("middleware", { harm: "outage", operator: "own", judges: ["operator"] });

/** Prints the login, in whichever way it was handed over, and then leaves a call that says so. */
const PRINT_LOGIN = `
if [ "$1" = printed-login ]; then exit 0; fi
if [ "$1" = deploy ]; then
  file=\${REGISTRY_AUTH_FILE:-\${DOCKER_CONFIG:-$HOME/.docker}/config.json}
  for arg; do
    if [ "$flag" = --registry-authfile ]; then file=$arg; fi
    case $arg in --registry-authfile=*) file=\${arg#*=} ;; esac
    flag=$arg
  done
  [ -s "$file" ] && cat "$file" && "$0" printed-login
  exit 1
fi`;

/** Waits until a rebuild that printed 70 KB and then failed is reported. */
async function floodedBuild({ functions, operators, middleware }: Fixtures): Promise<FunctionResource> {
  const flood = `i=0; while [ $i -lt 2000 ]; do echo "npm ERR! line $i of a very long log"; i=$((i+1)); done`;
  const operator = await operators.start({
    cli: { before: `if [ "$1" = deploy ]; then { ${flood}; echo the-real-cause; } >&2; exit 1; fi` },
  });
  const resource = await functions.manage(await functions.deployed({ middleware: middleware.previous }));

  await reportsFailure(resource);

  expect(
    [...new Set(operator.cliCalls().map((call) => call.split(" ")[0]))],
    "the commands that the operator ran",
  ).toContain("deploy");
  return resource;
}

scenario(
  "middleware-cli-warning",
  {
    title: "A warning that the CLI prints on stderr does not spoil its JSON",
    level: "should",
    basis: "expected",
    source: "POSIX convention: stderr is for diagnostics, and is no part of a program's result",
  },
  async (fixtures) => {
    const { functions, operators } = fixtures;
    const operator = await operators.start({ cli: { before: 'echo "Warning: cannot list triggers" >&2' } });
    const hello = await functions.deployed();

    await reconciled(fixtures, hello, await functions.manage(hello));

    expect(operator.cliCalls().length, "the number of CLI calls, each with a warning").toBeGreaterThan(0);
  },
);

scenario(
  "middleware-cli-transient-error",
  {
    title: 'A CLI error that happens to say "not found" is retried, and is not taken for an answer',
    level: "should",
    basis: "expected",
    source: "Kubernetes convention: a controller retries an error, and does not record it as the state of the world",
  },
  async (fixtures) => {
    const { functions, operators } = fixtures;
    const failOnce = `if mkdir "$0.failed-$1" 2>/dev/null; then echo "Error: credential plugin not found" >&2; exit 1; fi`;
    const operator = await operators.start({ cli: { before: failOnce } });
    const hello = await functions.deployed();

    await reconciled(fixtures, hello, await functions.manage(hello), HEALS);

    expect(operator.cliCalls().length, "the number of CLI calls, the failed one included").toBeGreaterThan(1);
    await fixtures.check("nothing is rebuilt", { harm: "wrong-result" }, () => untouched(fixtures, hello));
  },
);

scenario(
  "middleware-long-build-error",
  {
    title: "A failed build is reported however long its output is",
    level: "should",
    harm: "wrong-result",
    basis: "expected",
    source:
      "Kubernetes API conventions: a condition's message holds at most 32768 characters, and a longer one loses the whole status",
  },
  async (fixtures) => {
    await floodedBuild(fixtures);
  },
);

scenario(
  "middleware-build-error-cause",
  {
    title: "The status keeps the end of a failed build's long output",
    level: "should",
    harm: "cosmetic",
    basis: "advice",
    source: "A build says last why it failed, and a Function's owner may not be able to read the operator's log",
  },
  async (fixtures) => {
    await complainsOf(await floodedBuild(fixtures), "the-real-cause");
  },
);

scenario(
  "middleware-build-error-redacted",
  {
    title: "Credentials that a failing CLI prints do not reach the status or the log",
    level: "should",
    harm: "security",
    basis: "advice",
    source:
      "More people can read a status or a log than a Secret, so a careless CLI should not be able to leak through them",
  },
  async ({ functions, operators, middleware, cluster, timeline, check }) => {
    const operator = await operators.start({ cli: { before: PRINT_LOGIN } });
    const hello = await functions.deployed({ middleware: middleware.previous });

    await reportsFailure(await functions.manage(hello));

    expect(
      operator
        .cliCalls()
        .filter((call) => call === "printed-login")
        .slice(0, 1),
      "the CLI's word that it printed a login",
    ).toEqual(["printed-login"]);
    // The log's line may follow the status.
    await timeline.settled(1.5);
    const { account } = hello.project;
    const formsIn = (text: string): string[] =>
      Object.entries({ password: account.password, auth: basicAuth(account) }).flatMap(([form, value]) =>
        text.includes(value) ? form : [],
      );
    const statuses = cluster.history(functionResources).map(({ object }) => object.status);
    await check.equal("no login in the status", [], () => formsIn(JSON.stringify(statuses)));
    await check.equal("no login in the log", [], () => formsIn(operator.log().join("\n")));
  },
);
