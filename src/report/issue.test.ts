import { expect, test } from "vitest";
import { attempt, checked, failed, record } from "../../test/support/sample-run.ts";
import { UsageError } from "../util/errors.ts";
import { judge } from "../verdict/judge.ts";
import { summaryOf } from "./github.ts";
import { renderHtml } from "./html.ts";
import { issueOf } from "./issue.ts";
import { renderJunit } from "./junit.ts";
import { formatVerdict } from "./terminal.ts";

const handover = failed("handover", "The Secret was refused.\n\n  open /home/ann/tmp/run-1/config.json: denied", {
  basis: "documented",
  source: "func-operator v0.3.2, README.md",
  wanted: "type: kubernetes.io/dockerconfigjson",
  seen: "type: Opaque",
  location: "suites/secrets/handover.test.ts:26",
  state: [{ title: "Function hello", text: "spec:\n  registry: {}\n" }],
  steps: ["func deploy --registry localhost:5000/team", "kubectl get --raw /apis/functions.dev/v1alpha1"],
});

test("a bug report has the promise, what was seen, the steps and the versions, and no path of the machine", () => {
  const { subjects } = record([]);
  const cli = { name: "/home/ann/bin/func", version: "v1.23.1" };
  const run = record([handover], {
    subjects: { ...subjects, cli },
    rerun: ["func-conformance", "run", "--cli", cli.name],
  });
  const issue = issueOf(judge(run), "handover");
  expect(issue).not.toContain("ann/");
  expect(issue).toMatchInlineSnapshot(`
    "# handover fails: handover holds

    ## Expected

    handover holds.

    This is documented (\`documented\`): func-operator v0.3.2, README.md

    \`\`\`text
    type: kubernetes.io/dockerconfigjson
    \`\`\`

    ## Seen

    \`\`\`text
    The Secret was refused.

      open /path/to/config.json: denied
    \`\`\`

    \`\`\`text
    type: Opaque
    \`\`\`

    ## State at the failure

    \`Function hello\`

    \`\`\`text
    spec:
      registry: {}
    \`\`\`

    ## Steps to reproduce

    \`\`\`sh
    func deploy --registry localhost:5000/team
    kubectl get --raw /apis/functions.dev/v1alpha1
    \`\`\`

    Or with func-conformance, where it fails at \`suites/secrets/handover.test.ts:26\`:

    \`\`\`sh
    func-conformance run --cli /path/to/func --scenario handover
    \`\`\`

    ## Versions and environment

    - CLI: \`func v1.23.1\`
    - Operator: \`func-ref-operator v1.0.0\`
    - Operator's CLI: \`func-ref v1.0.0\`
    - Environment: \`embedded, kubernetes v1.34.1\`
    - Stand-ins took the place of: \`Tekton Pipelines\`
    "
  `);
});

test("the other formats show a failure's promise, place, state and steps too", async () => {
  const report = judge(record([handover]));
  for (const text of [await renderHtml(report), renderJunit(report), summaryOf(report)]) {
    expect(text).toMatch(/documented: func-operator v0.3.2.*handover.test.ts:26.*Function hello.*func deploy --reg/s);
  }
  expect(formatVerdict(report, { reportDir: "out" })).toContain("report issue out --scenario handover");
});

test("a subject's text cannot end a fence, and a huge failure still fits an issue", () => {
  const text = `\`\`\`\`\n@team <img>\n${"line\n".repeat(3500)}`;
  const state = Array(30).fill({ title: text, text });
  const issue = issueOf(
    judge(record([failed("a", text, { wanted: text, seen: `x${text}`, state, steps: [text, text] })])),
    "a",
  );
  expect(issue.replace(/^`````\w+\n.*?\n`````$/gms, "").replace(/^````` .* `````$/gm, "")).not.toMatch(/@team|<img>/);
  expect(issue.length).toBeLessThan(65_536);
});

test("a violation is reported by its invariant's id or its scenario's, and a pass is refused", () => {
  const report = judge(record([checked("leaky", "a password is in a log"), attempt("fine")]));
  expect(issueOf(report, "no-leak")).toMatch(/No credential leaks.*a password is in a log.*--scenario leaky/s);
  expect(issueOf(report, "leaky")).toBe(issueOf(report, "no-leak"));
  expect(() => issueOf(report, "fine")).toThrow(/fine has the status passed.*these failed: no-leak/);
  expect(() => issueOf(report, "other")).toThrow(UsageError);
});

test("every format names what breaks the contract first, scenarios before invariants, and one cause once", async () => {
  const cause = "SourceReady=False GitCloneFailed: no such host";
  const attempts = [
    failed("wish", "unkind", { basis: "advice", suite: "a" }),
    checked("leaky", "a password is in a log"),
    failed("loop", "one way", { cause, suite: "b" }),
    failed("apart", "hot", { cause: "false", suite: "b" }),
    failed("twin", "another way", { cause, suite: "b" }),
    failed("aside", "cold", { cause: "false", suite: "b" }),
    handover,
  ];
  const invariants = [{ id: "no-leak", title: "t", level: "must" as const, basis: "documented" as const }];
  const report = judge(record(attempts, { invariants }));
  const order = (text: string) => [...new Set(text.match(/\b(wish|loop|apart|twin|aside|handover|no-leak)\b/g))];
  for (const text of [formatVerdict(report), summaryOf(report), await renderHtml(report), renderJunit(report)]) {
    expect(order(text)).toEqual(["handover", "loop", "twin", "apart", "aside", "no-leak", "wish"]);
  }
  expect(formatVerdict(report).match(/The same cause.*/g)).toEqual(["The same cause: twin"]);
});
