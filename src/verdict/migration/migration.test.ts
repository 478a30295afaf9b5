// The files in fixtures/reports-v1 are as earlier releases wrote them.

import { cp, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import {
  attempt,
  check,
  checked,
  miss,
  NO_LEAK,
  record,
  reportCommand,
  withChecks,
} from "../../../test/support/sample-run.ts";
import { linesOf } from "../../record/lines.ts";
import { decodeRecord } from "../../record/storage.ts";
import { readBaseline, writeBaseline } from "../../report/baseline-file.ts";
import { issueOf } from "../../report/issue.ts";
import { readReport, readResults } from "../../report/store.ts";
import { formatVerdict } from "../../report/terminal.ts";
import { packagePath } from "../../util/package-root.ts";
import { scratchDir } from "../../util/scratch-dir.ts";
import { compare } from "../compare.ts";
import { judge } from "../judge.ts";
import type { Attempt, CheckOutcome } from "../results.ts";

const released = (...names: string[]) => packagePath("fixtures/reports-v1", ...names);
const readJson = async (...parts: string[]) => JSON.parse(await readFile(join(...parts), "utf8"));
const NIL = "panic: runtime error: invalid memory address or nil pointer dereference";
const unequal = (name: string, seen: string, wanted: string) => miss(name, "differs", { cause: seen, seen, wanted });
const format = (command: string) => miss(`${command} -o table`, "2: panic: format not recognized: table");

describe("an old baseline", () => {
  const under = async (name: string, ...attempts: Attempt[]) => {
    const invariants = [{ ...NO_LEAK, id: "no-credential-leaks", reach: "scenario" as const }];
    return judge(record(attempts, { invariants }), {
      baseline: await readBaseline(released("baselines", `${name}.yaml`)),
    });
  };
  const forbidden =
    'list 1: Error: services.serving.knative.dev is forbidden: User "system:serviceaccount:<namespace>:developer" ' +
    'cannot list resource "services" in API group "serving.knative.dev" in the namespace "<namespace>"';
  const unauthorized =
    "build 1: Error: cannot create repo: POST http://<registry>/v2/<project>/hello/blobs/uploads/: UNAUTHORIZED: authentication required";

  test.each<[string, string, CheckOutcome[], string]>([
    ["1-func", "cli-list-runtime", [miss("runtime", "'' != 'node'")], "known-failure"],
    ["1-func", "cli-list-runtime", [miss("main", `list 2: ${NIL}`)], "failed"],
    ["1-func", "deploy-env", [miss("main", `deploy 2: ${NIL}`)], "known-failure"],
    ["1-func", "deploy-env", [miss("main", "deploy 2: panic: index out of range")], "failed"],
    [
      "1-func",
      "cli-list-empty",
      [miss("main", "no functions found in namespace '<namespace>'\nmore")],
      "known-failure",
    ],
    ["1-func", "cli-list-empty", [miss("main", `no functions found in namespace '<namespace>'\n${NIL}`)], "failed"],
    ["1-func", "deploy-missing-reference", [miss("main", "anything")], "failed"],
    [
      "1-operator",
      "git-secret-unusable",
      [miss("main", "Deployed=False, NotDeployed: Function not deployed yet")],
      "known-failure",
    ],
    ["2-func", "cli-list-runtime", [unequal("runtime", "''", "'node'")], "known-failure"],
    ["2-func", "push-token", [miss("main", unauthorized, { step: "a push", buildError: "401" })], "known-failure"],
    [
      "2-func",
      "cli-unknown-output",
      ["describe", "list", "version"].map(format),
      "known-failure known-failure known-failure",
    ],
    [
      "2-func",
      "cli-unknown-output",
      [format("describe"), miss("list -o table", NIL), format("version"), format("invoke")],
      "known-failure failed known-failure failed",
    ],
    [
      "2-func",
      "raw-without-serving-rights",
      [miss("list", forbidden), check("describe", "blocked")],
      "known-failure blocked",
    ],
    ["2-operator", "middleware-build-error-redacted", [miss("log", "true != false")], "known-failure"],
    [
      "2-operator",
      "middleware-build-error-redacted",
      [miss("log", "true != false"), miss("status", "true != false")],
      "failed failed",
    ],
    ["2-operator", "middleware-status-after-rebuild", [miss("commit", "'<commit>' != '<commit 2>'")], "known-failure"],
  ])("of signatures %s, for %s, case %#", async (name, id, checks, statuses) => {
    const report = await under(`signatures-${name}`, withChecks(id, ...checks));
    const judged = report.scenarios[0]?.checks.slice(0, checks.length);
    expect(judged?.map(({ status }) => status).join(" ")).toBe(statuses);
    expect(formatVerdict(report, { reportDir: "out" })).toContain(
      `npx func-conformance report merge out --report-dir out --write-baseline ${report.baseline?.file}`,
    );
  });

  test("still excuses a cause whose signature named the file that could not be removed", async () => {
    const entry = '{ id: a, signature: "unlinkat <path>/go.mod: denied" }';
    const dir = await scratchDir({ "known.yaml": `{ schemaVersion: 1, signatureVersion: 2, scenarios: [${entry}] }` });
    const run = record([withChecks("a", miss("main", "unlinkat /tmp/source/go.mod: denied"))]);
    expect(judge(run, { baseline: await readBaseline(join(dir, "known.yaml")) }).verdict).toBe("passed");
  });

  test("is stale for a row that passes, and for a scenario that passes whole", async () => {
    const table = withChecks("cli-unknown-output", format("describe"), check("list -o table"), format("version"));
    const { stale } = await under("signatures-2-func", table, attempt("deploy-env"));
    expect(stale.map(({ id, check }) => [id, check])).toEqual([
      ["cli-unknown-output", "list -o table"],
      ["deploy-env", undefined],
    ]);
  });

  test.each([
    ["type Opaque with key config.json", "known-failure"],
    ["type Opaque with key auth.json", "failed"],
  ])("of the hand-over's Secret in version 1 meets %s as a %s", async (seen, status) => {
    const signature =
      "The CLI wrote the registry Secret as type Opaque with key config.json, but the operator needs type kubernetes.io/dockerconfigjson with key .dockerconfigjson.";
    const old = { schemaVersion: 1, scenarios: [{ id: "secret-handover", signature }], invariants: [] };
    const baseline = await readBaseline(join(await scratchDir({ "old.yaml": JSON.stringify(old) }), "old.yaml"));
    const run = withChecks("secret-handover", unequal("main", seen, "type kubernetes.io/dockerconfigjson"));

    expect(judge(record([run]), { baseline }).scenarios[0].status).toBe(status);
  });

  test.each(["signatures-1-operator", "signatures-2-operator"])(
    "%s excuses a leak only where it saw one",
    async (name) => {
      const leaking = (id: string, ...causes: string[]) => {
        const run = checked(id, ...causes.map((cause) => `the operator's log: ${cause}`));
        return { ...run, invariants: run.invariants.map((each) => ({ ...each, id: "no-credential-leaks" })) };
      };
      const known = async (...attempts: Attempt[]) =>
        (await under(name, ...attempts)).invariants[0]?.violations.map((v) => v.known);
      const seenIn = "middleware-build-error-redacted";
      expect(await known(leaking(seenIn, "password"), leaking("git-token", "token"))).toEqual([true, false]);
      expect(await known(leaking("git-token", "password"))).toEqual([false]);
      expect(await known(leaking(seenIn, "password", "token"))).toEqual([false, false]);
    },
  );

  test.each(["1-func", "1-operator", "2-func", "2-operator"])(
    "of signatures %s loses nothing to a run of something else",
    async (name) => {
      const file = join(await scratchDir(), "known.yaml");
      await cp(released("baselines", `signatures-${name}.yaml`), file);
      const [before, text] = [await readBaseline(file), await readFile(file, "utf8")];
      expect(before.scenarios).toMatchObject(parse(text).scenarios);
      await writeBaseline(file, judge(record([attempt("other")])));
      const after = await readBaseline(file);
      expect([new Set(after.scenarios), new Set(after.invariants)]).toEqual([
        new Set(before.scenarios),
        new Set(before.invariants),
      ]);
      expect((await readFile(file, "utf8")).match(/^ *#.*/gm)).toEqual(text.match(/^ *#.*/gm));
    },
  );

  test("is rewritten with its links, notes and comments, whether or not its entries could be bound", async () => {
    const file = join(await scratchDir(), "known.yaml");
    await writeFile(
      file,
      `schemaVersion: 1
signatureVersion: 2
scenarios:
  # About a.
  - id: a
    signature: "x: 1; y: 2; z: 3" # A table.
    link: https://example.com/1
  - id: b
    signature: wording that is gone
    signatureVersion: 1
    note: ours
    link: https://example.com/2
  # About b.
  - id: b
    signature: gone too
    link: https://example.com/3
`,
    );
    const run = record([
      withChecks("a", miss("x", "1"), miss("y", "2"), check("z", "skipped")),
      withChecks("b", miss("main", "exit 2")),
    ]);
    await writeBaseline(file, judge(run));
    expect(await readFile(file, "utf8")).toBe(`schemaVersion: 2
signatureVersion: 3
scenarios:
  # About a.
  - id: a
    check: x
    signature: "1" # A table.
    link: https://example.com/1
  - id: a
    check: y
    signature: "2"
    link: https://example.com/1
  - id: a
    check: z
    signature: "3"
    signatureVersion: 2
    link: https://example.com/1
  # About b.
  - id: b
    check: main
    signature: exit 2
    link: https://example.com/2
    note: ours; https://example.com/3
invariants: []
`);
    expect(judge(run, { baseline: await readBaseline(file) })).toMatchObject({
      verdict: "passed",
      outdated: undefined,
    });
  });
});

describe("an old report", () => {
  test.each(["dead", "signatures-2"])("%s merges in place with nothing lost", async (name) => {
    const dir = await scratchDir();
    await cp(released(name), dir, { recursive: true });
    expect((await reportCommand(["merge", dir, "--report-dir", dir])).code).toBe(1);
    expect((await readdir(dir)).sort()).toEqual(["junit.xml", "records", "report.html", "report.json"]);

    const { records, ...merged } = await readReport(dir);
    const { scenarios } = await readJson(released(name), "report.json");
    const withoutWording = JSON.parse(
      JSON.stringify(scenarios, (key, value) => (key === "wording" ? undefined : value)),
    );
    expect(merged.scenarios).toMatchObject(withoutWording);
    const timelines = [];
    for await (const { scenario, attempt, text } of records) {
      timelines.push({ scenario, attempt, entries: decodeRecord(text).flatMap(linesOf) });
    }
    expect(new Set(timelines)).toEqual(new Set((await readJson(released(name), "timelines.json")).timelines));
  });

  test("keeps its verdict under the baselines of its time, and under one written from it", async () => {
    const out = await scratchDir();
    const merge = async (...args: string[]) => (await reportCommand(["merge", "--report-dir", out, ...args])).code;
    const shards = [released("shard-1"), released("shard-2")];
    expect(await merge(...shards, "--write-baseline", join(out, "known.yaml"))).toBe(1);
    expect(issueOf(await readResults(out), "cli-list-empty")).toContain("unknown flag: --output");
    expect(await merge(...shards, "--baseline", released("err-cli-a.yaml"))).toBe(0);
    expect(await merge(...shards, "--baseline", join(out, "known.yaml"))).toBe(0);
    expect(await merge(...shards, "--baseline", released("func-1.22.2.yaml"))).toBe(1);
    expect(await merge(released("dead"), "--baseline", released("dead-operator-a.yaml"))).toBe(1);
    expect(await merge(released("signatures-2"), "--baseline", released("baselines/signatures-2-func.yaml"))).toBe(0);
  });

  const rows = ["describe", "list", "version"].map(format);
  test.each<[string, CheckOutcome[], string[]]>([
    ["cli-create", [check("files")], []],
    ["cli-create", [miss("files", "no")], ["broke files"]],
    ["cli-list-runtime", [unequal("runtime", "''", "'node'"), check("other")], []],
    ["cli-list-runtime", [miss("runtime", NIL)], ["changed runtime"]],
    ["cli-list-runtime", [check("runtime")], ["fixed main"]],
    ["cli-unknown-output", rows, []],
    ["cli-unknown-output", [...rows, format("invoke")], ["broke invoke -o table"]],
    ["cli-unknown-output", [format("describe"), check("list -o table"), format("version")], ["fixed list -o table"]],
  ])("is compared with a new run of %s, case %#", async (id, checks, expected) => {
    const whole = await readResults(released("signatures-2"));
    const old = { ...whole, scenarios: whole.scenarios.filter((scenario) => scenario.id === id), invariants: [] };
    const now = judge(record([withChecks(id, ...checks)]));
    expect(compare(old, now).changes.map(({ kind, part }) => `${kind} ${part}`)).toEqual(expected);
    expect(compare(old, old).changes).toEqual([]);
    if (expected.length === 0) expect(compare(now, old).changes).toEqual([]);
  });
});
