import { expect, test } from "vitest";
import { attempt, checked, failed, miss, record, START, withChecks } from "../../test/support/sample-run.ts";
import { encodeRecord } from "../record/storage.ts";
import { UsageError } from "../util/errors.ts";
import { judge } from "../verdict/judge.ts";
import { summaryOf } from "./github.ts";
import { renderHtml } from "./html.ts";
import { issueOf, issuesOf } from "./issue.ts";
import { renderJunit } from "./junit.ts";
import { formatVerdict } from "./terminal.ts";

const forbidden = { source: "api", time: START, user: "operator", verb: "get", resource: "configmaps", status: 403 };
const handover = attempt("handover", {
  basis: "documented",
  source: "func-operator v0.3.2, README.md",
  checks: [
    miss("type", "The Secret was refused.\n\n  open /home/ann/tmp/run-1/config.json: denied", {
      wanted: "type: kubernetes.io/dockerconfigjson",
      seen: "type: Opaque",
      location: "suites/secrets/handover.test.ts:26",
    }),
  ],
  invariants: checked("handover", "a log").invariants,
  record: encodeRecord([forbidden, forbidden, { ...forbidden, resource: "secrets", status: 200 }]),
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

    ## Seen

    ### \`Check "type" (harm: wrong-result; owner: the CLI)\`

    \`\`\`text
    The Secret was refused.

      open /path/to/config.json: denied
    \`\`\`

    Wanted:

    \`\`\`text
    type: kubernetes.io/dockerconfigjson
    \`\`\`

    Seen:

    \`\`\`text
    type: Opaque
    \`\`\`

    ## Requests that were refused

    \`\`\`text
    operator: get configmaps -> 403
    \`\`\`

    ## Also violated in this scenario

    \`\`\`text
    no-leak: The password is in a log.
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
    - Environment: \`embedded (kubernetes v1.34.1)\`
    - Stood in for: \`Tekton Pipelines\`
    "
  `);
});

test("the other formats show a failure's promise, place, state and steps too", async () => {
  const report = judge(record([handover]));
  for (const text of [await renderHtml(report), renderJunit(report), summaryOf(report)]) {
    expect(text).toMatch(/handover.test.ts:26.*documented: func-operator v0.3.2.*Function hello.*func deploy --reg/s);
  }
  expect(formatVerdict(report, { reportDir: "out" })).toMatch(/report issue out new-[\da-f]{8}\n/);
});

test("a subject's text cannot end a fence, and a huge failure still fits an issue", () => {
  const text = `\`\`\`\`\n@team <img>\n${"line\n".repeat(3500)}`;
  const state = Array(30).fill({ title: text, text });
  const checks = Array.from({ length: 30 }, (_, n) =>
    miss(`${n} @team`, text, { wanted: `y${text}`, seen: `x${text}` }),
  );
  const { invariants } = checked("a", `a log: ${text}`);
  const issue = issueOf(judge(record([attempt("a", { checks, invariants, state, steps: [text, text] })])), "a");
  expect(issue.replace(/^`````\w+\n.*?\n`````$/gms, "").replace(/(`+).+\1$/gm, "")).not.toMatch(/@team|<img>/);
  expect(issue.length).toBeLessThan(65_536);
});

test("a violation is reported by its invariant's id or its scenario's, and a pass is refused", () => {
  const report = judge(record([checked("leaky", "a log"), attempt("fine")]));
  expect(issueOf(report, "no-leak")).toMatch(/No credential leaks.*The password is in a log.*--scenario leaky/s);
  expect(issueOf(report, "leaky")).toBe(issueOf(report, "no-leak"));
  expect(() => issueOf(report, "fine")).toThrow(/fine has the status passed.*these failed: no-leak/);
  expect(() => issueOf(report, "other")).toThrow(UsageError);
});

test("every format names the worst that breaks the contract first, and joins no two failures", async () => {
  const cause = "SourceReady=False GitCloneFailed: no such host";
  const attempts = [
    attempt("wish", { basis: "advice", suite: "a", checks: [miss("main", "unkind", { harm: "security" })] }),
    attempt("typo", { basis: "documented", suite: "c", checks: [miss("main", "odd", { harm: "cosmetic" })] }),
    failed("loop", cause),
    failed("twin", cause),
    withChecks("outage", miss("main", "down", { harm: "outage" })),
    handover,
  ];
  const report = judge(record(attempts));
  const order = (text: string) => [...new Set(text.match(/\b(wish|typo|loop|twin|outage|no-leak)\b/g))];
  for (const text of [formatVerdict(report), summaryOf(report), await renderHtml(report)]) {
    expect(order(text)).toEqual(["no-leak", "wish", "outage", "loop", "twin", "typo"]);
    expect(text).not.toContain("The same");
  }
  expect(order(renderJunit(report))).toEqual(["no-leak", "outage", "loop", "twin", "typo", "wish"]);
});

test("a pattern or a list gives the bug report of each failure that it names, once", () => {
  const report = judge(record([handover, attempt("handy")]));
  expect(issuesOf(report, "hand*,handover")).toBe(issueOf(report, "handover"));
  expect(() => issuesOf(report, "handy*")).toThrow("nothing that failed in this report matches handy*");
});
