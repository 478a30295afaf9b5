import { expect, test } from "vitest";
import { Failure } from "../../contract/failure.ts";
import { createCheck } from "../api/check.ts";
import { failureOf } from "./blame.ts";
import { Checks } from "./checks.ts";

async function outcomesOf(body, abort = new AbortController()) {
  const checks = new Checks({
    harm: "outage",
    signal: abort.signal,
    whySkipped: ([need]) => need && `needs ${need}`,
    explain: async (_check, thrown) => failureOf(thrown, ["cli"]),
    onOutcome: () => {},
  });
  await checks.runMain(() => body(createCheck(checks)));
  return checks.outcomes;
}

test("a miss is recorded, and only what depends on it is blocked", async () => {
  const outcomes = await outcomesOf(async (check) => {
    await check.equal("describe", { ready: true }, () => ({ ready: false }), { harm: "cosmetic" });
    await check("invoke", { after: "describe" }, () => expect.unreachable());
    await check("keda", { needs: ["env:keda"] }, () => expect.unreachable());
    await check("scales", { after: "keda" }, () => expect.unreachable());
    await check("list", () => JSON.parse("null").name);
    await check("delete", () => {});
  });

  expect(outcomes.map(({ name, status, harm }) => `${name} ${status} ${harm}`)).toEqual([
    "describe failed cosmetic",
    "invoke blocked outage",
    "keda skipped outage",
    "scales skipped outage",
    "list error outage",
    "delete passed outage",
    "main passed outage",
  ]);
  expect(outcomes[0].failure).toMatchObject({ owner: "cli", cause: "{ ready: false }" });
});

test("an operator that falls during a check fails the main one, and that check earns nothing", async () => {
  const abort = new AbortController();
  const fall = () => abort.abort(new Failure("It exited.", { owner: "operator", kind: "down" }));

  const outcomes = await outcomesOf((check) => check("no build starts", fall), abort);

  expect(outcomes).toMatchObject([{ name: "main", failure: { owner: "operator", kind: "down" } }]);
});

test.each([
  ["two checks of one name", (check) => check("a", () => {}).then(() => check("a", () => {}))],
  ["a check after one that does not exist", (check) => check("a", { after: "typo" }, () => {})],
])("%s blames the harness", async (_, body) => {
  expect((await outcomesOf(body)).at(-1)).toMatchObject({ name: "main", status: "error" });
});

test("a crash after the main check has missed is a result of its own, and one that ended the body is told once", async () => {
  const abort = new AbortController();
  const surroundings = { harm: "outage", signal: abort.signal, onOutcome: () => {} };
  const checks = new Checks({ ...surroundings, explain: async (_check, thrown) => failureOf(thrown, ["cli"]) });
  const miss = new Failure("No.", { cause: "absent" });
  await checks.runMain(() => Promise.reject(miss));

  checks.overrule(failureOf(miss, ["cli"]));
  checks.overrule({ owner: "operator", kind: "down", reason: "It exited.", cause: "panic: nil map" });

  expect(checks.outcomes.map(({ name, failure }) => `${name}: ${failure.cause}`)).toEqual([
    "main: absent",
    "after the body: panic: nil map",
  ]);
});
