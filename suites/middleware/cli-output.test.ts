import { expect, suite } from "func-conformance";
import { HEALS, untouched } from "../operator-steps.ts";

const scenario = suite("middleware", { operator: "own" });
const FAILED = { status: "False", reason: "DeployFailed" } as const;

scenario(
  "middleware-cli-warning",
  { title: "A warning that the CLI prints on stderr does not spoil its JSON", level: "should" },
  async ({ functions, operators }) => {
    await operators.start({ cli: { before: 'echo "Warning: cannot list triggers" >&2' } });

    await functions.manageUntil(await functions.deployed(), "Ready");
  },
);

scenario(
  "middleware-cli-transient-error",
  { title: 'A CLI error that happens to say "not found" is retried, and is not taken for an answer', level: "should" },
  async (fixtures) => {
    const { functions, operators } = fixtures;
    const failOnce = `if mkdir "$0.failed-$1" 2>/dev/null; then echo "Error: credential plugin not found" >&2; exit 1; fi`;
    await operators.start({ cli: { before: failOnce } });
    const hello = await functions.deployed();

    await functions.manageUntil(hello, "Ready", HEALS);

    await untouched(fixtures, hello);
  },
);

scenario(
  "middleware-long-build-error",
  { title: "A failed build is reported however long its output is", level: "should" },
  async ({ functions, operators, middleware }) => {
    const flood = `i=0; while [ $i -lt 2000 ]; do echo "npm ERR! line $i of a very long log"; i=$((i+1)); done`;
    await operators.start({
      cli: { before: `if [ "$1" = deploy ]; then { ${flood}; echo the-real-cause; } >&2; exit 1; fi` },
    });

    const resource = await functions.manage(await functions.deployed({ middleware: middleware.previous }));

    await resource.reaches("Deployed", { ...FAILED, message: /the-real-cause/ });
  },
);

scenario(
  "middleware-build-error-redacted",
  { title: "Credentials that a failing CLI prints do not reach the status or the log", level: "must" },
  async ({ functions, operators, middleware }) => {
    const printAuthFile = `for arg; do [ "$flag" != --registry-authfile ] || cat "$arg"; flag=$arg; done`;
    const operator = await operators.start({
      cli: { before: `if [ "$1" = deploy ]; then ${printAuthFile}; exit 1; fi` },
    });
    const hello = await functions.deployed({ middleware: middleware.previous });

    const { status } = await functions.manageUntil(hello, "Deployed", FAILED);

    const { password } = hello.project.account;
    expect(JSON.stringify(status).includes(password), "the password is in the status").toBe(false);
    expect(operator.log().join("\n").includes(password), "the password is in the log").toBe(false);
  },
);
