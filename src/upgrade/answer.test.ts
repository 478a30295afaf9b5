import fc from "fast-check";
import { expect, test } from "vitest";
import { renderHtml } from "../report/upgrade/html.ts";
import { renderMarkdown } from "../report/upgrade/markdown.ts";
import { formatUpgrade } from "../report/upgrade/terminal.ts";
import { answerTo } from "./answer.ts";

const BOTH = ["cli", "operator"];
const suspects = { named: [], listed: [], canOptOut: false };
const miss = (kind, fields = {}) => ({ kind, owner: "operator", seen: "no", ...fields });
const step = (stage, action, claims, fields = {}) => ({
  name: "plain",
  stage,
  action,
  orders: BOTH,
  claims,
  ...fields,
});
const answer = (steps, fields = {}) =>
  answerTo({ changes: BOTH, steps, certain: [], error: undefined, base: suspects, head: suspects, ...fields });

test("whatever a pair does wrong, it is safe to go to one that does the same", () => {
  const claims = fc.dictionary(
    fc.constantFrom("ready", "rebuilt", "serves", "url", "left alone"),
    fc.option(fc.constantFrom("ready", "field", "needless").map((kind) => miss(kind))),
  );
  const habits = fc.dictionary(fc.constantFrom("replace", "interrupt", "redeploy", "rebuild", "delete"), claims);
  const same = fc.property(habits, (byAction) => {
    const steps = ["today", "cli", "operator", "both", "rollback"].flatMap((stage) =>
      Object.entries(byAction).map(([action, own]) => step(stage, action, own)),
    );
    expect(answer(steps)).toMatchObject({ verdict: "safe", breaks: [], fixes: [], rollback: { breaks: [] } });
  });
  fc.assert(same, { seed: 1 });
});

test.each([
  ["another function", { name: "raw" }],
  ["another action", { action: "redeploy" }],
  ["another claim", { claims: { ref: miss("field") } }],
])("today's miss of %s excuses nothing", (_, other) => {
  const lost = { url: miss("field", { what: "spec.repository.url" }) };
  const steps = [
    step("today", "replace", { url: null }),
    step("today", "replace", lost, other),
    step("both", "replace", lost),
  ];
  expect(answer(steps).summary).toBe("Not safe in either order: it brings 1 new defect (data-loss).");
});

test("a rebuild that a newer middleware calls for is held to today's rebuilds", () => {
  const failed = { rebuilt: miss("rebuild") };
  const steps = (today) => [
    step("today", "replace", { ready: null }),
    step("today", "rebuild", today),
    step("both", "replace", failed),
  ];
  expect([failed, { rebuilt: null }].map((today) => answer(steps(today)).verdict)).toEqual(["safe", "unsafe"]);
});

test("a fix stands although one function never got to show it, and not for one that still has the defect", () => {
  const lost = { labels: miss("setting", { what: "labels" }) };
  const steps = [
    step("today", "redeploy", lost),
    step("today", "redeploy", lost, { name: "raw" }),
    step("both", "redeploy", { labels: null }),
  ];
  expect(answer(steps)).toMatchObject({ fixes: [{ functions: ["plain"] }], stays: [] });
  expect(answer([...steps, step("both", "redeploy", lost, { name: "raw" })]).stays).toMatchObject([
    { functions: ["raw"] },
  ]);
});

test("a defect of upstream's gets its own title only where upstream's program runs", () => {
  const listed = [
    { id: "known", title: "Known", harm: "outage", repository: "knative/func", inUpgrade: ["redeploy plain: dir"] },
  ];
  const steps = [
    step("today", "redeploy", {}),
    step("both", "redeploy", { dir: miss("field", { what: "a", owner: "cli" }) }),
  ];
  const titleWith = (named) => answer(steps, { head: { ...suspects, listed, named } }).breaks[0].title;
  expect([["cli"], ["operator"]].map(titleWith)).toEqual(["Known", "A deploy loses a"]);
});

test("a trial that was cut short says nothing of safety", () => {
  const { verdict, orders, rollback } = answer([step("rollback", "replace", {})], { error: "interrupted" });
  expect([verdict, ...orders.map((order) => order.verdict), rollback.verdict]).toEqual([
    "error",
    "error",
    "error",
    "not-tried",
  ]);
});

test("a subject's words and the user's names stay text in every format", async () => {
  const odd = "<img src=x> [a](b)\u001b[2J ::error::x";
  const subject = { name: odd, version: odd };
  const pair = { cli: subject, operator: subject, operatorCli: subject };
  const upgrade = {
    ...answer([
      step("today", "replace", {}),
      step("both", "replace", { ready: miss("right", { what: odd, seen: odd }) }),
    ]),
    ...{ startedAt: "2030-01-02T03:04:05.000Z", durationMs: 1, environment: "embedded", from: pair, to: pair },
    ...{ changes: BOTH, functions: [], notTried: [odd] },
    cluster: { context: odd, functions: 1, dropped: [{ field: odd, functions: [odd] }] },
  };
  expect(await renderHtml(upgrade)).not.toContain("<img");
  expect(renderMarkdown(upgrade).replace(/`.*?`|\\./g, "")).not.toMatch(/<img|\[a]/);
  for (const sign of ["\u001b", "::error"]) expect(formatUpgrade(upgrade, false)).not.toContain(sign);
});

test("a loss counts even where today's function never got that far", () => {
  const stuck = step("today", "replace", { ready: miss("ready") });
  expect(answer([stuck, step("both", "redeploy", { login: miss("secret", { what: "login" }) })]).verdict).toBe(
    "unsafe",
  );
});

test("an old defect that a fix lets a step reach is no break", () => {
  const needless = { "left alone": miss("needless") };
  const today = [step("today", "replace", needless), step("today", "redeploy", { login: miss("secret") })];
  expect(answer([...today, step("both", "redeploy", { login: null, ...needless })]).verdict).toBe("safe");
});
