import fc from "fast-check";
import { expect, test } from "vitest";
import { attempt, check, checked, failed, miss, record, withChecks } from "../../test/support/sample-run.ts";
import type { Entry } from "../record/entries.ts";
import { encodeRecord } from "../record/storage.ts";
import { renderHtml } from "../report/review/html.ts";
import { renderMarkdown } from "../report/review/markdown.ts";
import type { Finding } from "../report/review/review.ts";
import { lineOf, plainText } from "../report/review/wording.ts";
import { judge } from "../verdict/judge.ts";
import type { Attempt } from "../verdict/results.ts";
import { confirm } from "./confirm.ts";
import { differencesBetween } from "./fact-differences.ts";
import { factsOf } from "./facts/index.ts";
import { samplesIn, samplesOfEach, versionsOf } from "./sample.ts";
import { Trial } from "./trial.ts";
import { summarize } from "./verdict.ts";

/** A side's scenarios in its nth run of each. Runs that are made together have one turn, counted over both sides. */
type Side = (run: number, turn: number) => Attempt[];

async function review(base: Side, head: Side) {
  const reports = [base, head].map((side, turn) => judge(record(side(0, turn))));
  const [before, after] = await Promise.all(reports.map((report) => samplesIn(report)));
  const trials = after.map((sample, index) => new Trial(before[index], sample));
  const again: string[] = [];
  let turn = 1;
  await confirm(trials, ["base", "head"], (side, ids, times) => {
    turn++;
    const attempts = ids.flatMap((id) =>
      Array.from({ length: times }, () => {
        const run = again.push(`${side} ${id}`) && again.filter((each) => each === `${side} ${id}`).length;
        return (side === "base" ? base : head)(run, turn).find((each) => each.id === id);
      }),
    );
    return samplesOfEach(record(attempts), {});
  });
  const selected = { scenarios: [], reusesBase: false, untested: [], notes: [] };
  const found = summarize({ trials, base: reports[0], head: reports[1], notes: [] }, selected, 0);
  const lines = (findings: Finding[]) => findings.map((finding) => plainText(lineOf(finding)));
  return { ...found, again, found, lines: lines([...found.regressions, ...found.fixes, ...found.changes]) };
}

const did = (id: string, ...entries: Entry[][]): Attempt => attempt(id, { record: encodeRecord(entries.flat()) });

function request(verb: string, resource: string, name?: string, group = "apps"): Entry[] {
  const user = "system:serviceaccount:<namespace>:developer";
  return [{ source: "api", time: 0, scope: "<namespace>", user, verb, group, resource, name, status: 200 }];
}

function deployed(pod: object, name = "hello"): Entry[] {
  const metadata = { name, namespace: "<namespace>", uid: crypto.randomUUID() };
  const object = { apiVersion: "apps/v1", kind: "Deployment", metadata, spec: { template: { spec: pod } } };
  return [...request("create", "deployments", name), { source: "object", time: 0, type: "added", object }];
}

function said(stderr: string, args = ["deploy"]): Entry[] {
  const call = { time: 0, by: "cli", pid: 1, args } as const;
  return [
    { ...call, source: "call" },
    { ...call, source: "exit", code: 0, stdout: "", stderr },
  ];
}

test("one change is one line, stored before wording, and only its cheapest scenario runs again", async () => {
  const side = (pod: object, text: string) => () =>
    ["a", "b", "c", "d", "e", "f"].map((id) => ({
      ...did(id, said(text), deployed(pod, id)),
      durationMs: id === "c" ? 1 : 9,
    }));
  const found = await review(side({ serviceAccountName: "own", x: 1 }, "Deployed"), side({ x: 1 }, "Done"));
  expect(found.lines).toEqual([
    "Deployment: `spec.template.spec.serviceAccountName` is no longer set, in 6 scenarios",
    "func deploy, stderr: now `Done`, and no longer `Deployed`, in 6 scenarios",
  ]);
  expect(found).toMatchObject({ verdict: "changed", again: ["base c", "head c"] });
  expect(found.changes[0].examples).toMatchObject([{ before: '"own"', after: undefined }]);
});

test("generated names, times and the order of work are no change, and nothing runs again", async () => {
  const work = (time: string, pod: string) => [
    said(`${time} pod hello-${pod} is up\nsecond`),
    deployed({ containers: [{ name: "c", env: [{ name: "BUILT", value: time.replace(/[-:Z]/g, "") }] }] }),
    request("get", "deployments"),
  ];
  const found = await review(
    () => [did("a", ...work("2030-01-02T03:04:05Z", "x7k2p"))],
    () => [did("a", ...work("2030-01-02T09:09:09Z", "bq4zt").reverse())],
  );
  expect(found).toMatchObject({ verdict: "same", lines: [], again: [] });
});

test.each([1, 2, 3, 4])("a race that the base loses in its run %i is no change", async (lost) => {
  const side = (loses: (run: number) => boolean) => (run: number) => [did("a", said(loses(run) ? "one" : "other"))];
  const found = await review(
    side((run) => run === lost),
    side(() => true),
  );
  expect(found).toMatchObject({ verdict: "same", lines: [] });
});

test("what a program does only on a busy machine is no change, though the base met that twice", async () => {
  const side: Side = (_run, turn) => [did("a", said(turn === 0 || turn === 2 ? "still waiting" : ""))];
  expect(await review(side, side)).toMatchObject({ verdict: "same", lines: [] });
});

test("a field that is new in every run is left out everywhere, and is still missed when it goes", async () => {
  const side = (hasToken: boolean) => () =>
    ["a", "b", "c"].map((id) => did(id, deployed({ x: 1, token: hasToken ? `z${Math.random()}` : undefined })));
  const same = await review(side(true), side(true));
  expect(same.verdict).toBe("same");
  expect(new Set(same.again)).toEqual(new Set(["base a"]));
  expect((await review(side(true), side(false))).lines).toEqual([
    "Deployment: `spec.template.spec.token` is no longer set, in 3 scenarios",
  ]);
});

test("a count that is chance in one scenario still shows a change in another", async () => {
  const writes = (count: number) => Array.from({ length: count }, () => request("update", "deployments"));
  const found = await review(
    (run) => [did("racy", ...writes(2 + (run % 2))), did("steady", ...writes(1))],
    () => [did("racy", ...writes(3)), did("steady", ...writes(2))],
  );
  expect(found.lines).toEqual(["Writes: the number of `update deployments.apps` is now `2`, and was `1`, in steady"]);
});

test("defects that both sides have do not count, so a fix is green", async () => {
  const side = (first: Attempt) => () => [first, failed("b", "still broken"), checked("c", "the log")];
  const found = await review(side(failed("a", "refused")), side(attempt("a")));
  expect(found).toMatchObject({ verdict: "changed", regressions: [], lines: ["`a` now passes, in a"] });
});

test("a check or an invariant that breaks is a regression, the worst first, and a flaky one is only named", async () => {
  const found = await review(
    () => [withChecks("a", check("kept")), checked("b"), attempt("c")],
    (run) => [
      withChecks("a", miss("kept", "it is lost")),
      checked("b", "the log"),
      run ? attempt("c") : failed("c", "late"),
    ],
  );
  expect(found).toMatchObject({ verdict: "regressed", unsteady: ["c"] });
  expect(found.lines).toEqual([
    "`no-leak, in the log` now fails: `The password is in the log.`, in b",
    '`a "kept"` now fails: `it is lost`, in a',
  ]);
});

test("what a scenario never got to do, since it failed, is no further change", async () => {
  const ended = { ...failed("a", "no account"), record: encodeRecord([...said("ok"), ...deployed({ x: 1 })]) };
  const whole = did(
    "a",
    said("ok"),
    deployed({ x: 1, account: "own" }),
    said("gone", ["delete"]),
    request("delete", "deployments"),
  );
  expect(
    (
      await review(
        () => [whole],
        () => [ended],
      )
    ).lines,
  ).toEqual(["`a` now fails: `no account`, in a", "Deployment: `spec.template.spec.account` is no longer set, in a"]);
});

test("the requests and output that go with a regression are one line", async () => {
  const work = ["a", "b", "c", "d"].map((command) => (text: string) => said(text, [command]));
  const side = (made: Attempt, text: string) => () => [
    { ...made, record: encodeRecord(work.flatMap((call) => call(text))) },
  ];
  expect((await review(side(attempt("a"), "ok"), side(failed("a", "no"), "error"))).lines).toEqual([
    "`a` now fails: `no`, in a",
    "4 differences in requests and output go with the checks that end otherwise, in a",
  ]);
});

test("a first run that ends early by chance hides no change", async () => {
  const whole = (x: number) => did("a", said("ok"), said("later", ["deploy", "again"]), deployed({ x }));
  const ended = { ...failed("a", "late"), record: encodeRecord(said("ok")) };
  expect(
    (
      await review(
        (run) => [run === 0 ? ended : whole(1)],
        () => [whole(2)],
      )
    ).lines,
  ).toEqual(["Deployment: `spec.template.spec.x` is now `2`, and was `1`, in a"]);
});

test.each([
  ["[::]:8080", "127.0.0.1:8080"],
  ["/home/git", "/root/git"],
  [`ghcr.io/knative/func-utils@sha256:${"a".repeat(64)}`, `ghcr.io/knative/func-utils@sha256:${"b".repeat(64)}`],
])("no mask hides that %s has become %s", (was, is) => {
  expect(differencesBetween("a", factsOf(deployed({ x: was })), factsOf(deployed({ x: is })))).toHaveLength(1);
});

test("a file's lines have an order", () => {
  const facts = (text: string) =>
    factsOf([
      {
        source: "files",
        time: 0,
        owner: "cli",
        place: "project",
        dir: "<dir>",
        files: { Dockerfile: { mode: "644", text } },
      },
    ]);
  const paths = (text: string) =>
    differencesBetween("a", facts("USER root\nRUN x"), facts(text)).map(({ fact }) => fact.path);
  expect(paths("RUN x\nUSER root")).toEqual([["(order)"]]);
  expect(paths("USER root\nRUN x\nRUN y")).toEqual([["RUN y"]]);
});

test("a scenario with no result on one side leaves no verdict", async () => {
  const found = await review(
    () => [attempt("a")],
    () => [attempt("a", { status: "error", reason: "the disk is full" })],
  );
  expect(found).toMatchObject({ verdict: "error", error: "a has no result on the change: the disk is full" });
});

test("a subject's text stays text in the page and in Markdown", async () => {
  const { found } = await review(
    () => [did("a", said("ok"))],
    () => [did("a", said("<img src=x> ``` @all"))],
  );
  expect(await renderHtml(found)).not.toContain("<img");
  expect(renderMarkdown(found)).toContain("now ```` <img src=x> ``` @all ````");
});

test("any value of any field shows when it changes, and the order of named items never does", () => {
  const env = fc.dictionary(fc.stringMatching(/^[G-Z]{1,6}$/), fc.stringMatching(/^[g-z ]{0,6}$/), { minKeys: 1 });
  const facts = (pairs: [string, string][]) =>
    factsOf(deployed({ containers: [{ name: "c", env: pairs.map(([name, value]) => ({ name, value })) }] }));
  const property = fc.property(env, (variables) => {
    const [[name, value], ...rest] = Object.entries(variables);
    const base = facts([[name, value], ...rest]);
    expect(differencesBetween("a", base, facts([...rest.toReversed(), [name, value]]))).toEqual([]);
    const changed = differencesBetween("a", base, facts([[name, `${value} `], ...rest]));
    expect(changed.map(({ fact }) => fact.path.slice(-2))).toEqual([[`[${name}]`, "value"]]);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("a build of another commit says nothing new by naming its versions", async () => {
  const built = async (count: number, commit: string) => {
    const [own, knative] = ["v0.50.0", "knative-v1.23.0"].map((tag) => `${tag}-${count}-g${commit}`);
    const run = record([attempt("a")]);
    const cli = { ...run.subjects.cli, version: `${own} (${knative})` };
    const [sample] = await samplesIn(judge({ ...run, subjects: { ...run.subjects, cli } }));
    return { entries: said(`Version: ${own}\nKnative: ${knative}\nCommit: ${commit}`), versions: versionsOf(sample) };
  };
  const sides = [await built(25, "c18d6045a"), await built(26, "123456789")];
  const versions = sides.flatMap((side) => side.versions);
  const [base, head] = sides.map(({ entries }) => factsOf(entries, versions));

  expect(differencesBetween("a", base, head)).toEqual([]);
});

test.each([
  [String.raw`{"msg":"failed","stacktrace":"main.Reconcile\n\t/src/controller.go:%d"}`, "119", "124"],
  ["watch ended: stream error: stream ID %d; NO_ERROR", "13", "15"],
  ["-r <run>/volumes/stand-in-%d/requirements.txt", "XbDH1Q", "reTQ2S"],
  ["Port %d is not available.", "37251", "40861"],
])("a refactoring or chance changes nothing in %s", (line, one, other) => {
  const [base, head] = [one, other].map((value) =>
    factsOf(said(line.replace("%d", value), ["run", `127.0.0.1:${value.length === 5 ? value : 80}`])),
  );

  expect(differencesBetween("a", base, head)).toEqual([]);
});

test("checks that now fail in the same words are one line", async () => {
  const names = ["first", "second"];
  const side = (checkOf) => () => ["a", "b"].map((id) => withChecks(id, ...names.map(checkOf)));

  const found = await review(
    side((name) => check(name)),
    side((name) => miss(name, "it is named by its tag")),
  );

  expect(found.lines).toEqual(['`a "first"` (and 3 more) now fails: `it is named by its tag`, in 2 scenarios']);
});
