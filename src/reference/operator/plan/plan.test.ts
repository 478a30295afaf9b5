import fc from "fast-check";
import { expect, test } from "vitest";
import { conditionOf } from "../../../kube/objects.ts";
import type { FunctionObject, FunctionStatus } from "../../api/function.ts";
import type { Observed } from "../observe/observed.ts";
import { Problem } from "../problem.ts";
import { MAX_ATTEMPTS, planBuild } from "./build.ts";
import { isOlder } from "./need.ts";
import { planStatus } from "./status.ts";

const commit = "1a2b3c4".padEnd(40, "0");
const repository = "registry.example/team/hello";
const running = (digest: string, middleware: string, ready: "true" | "false" = "true"): Partial<Observed> => ({
  workload: {
    image: `${repository}@sha256:${digest.repeat(64)}`,
    url: "http://hello",
    ready,
    message: undefined,
    service: undefined,
  },
  labels: { key: digest, middleware, revision: "1a2b3c4" },
});
const OLD = running("a", "2.4.0");
const NEW = running("b", "3.0.2");

/** A Function whose status is all that one pass hands to the next, as after a restart. */
class Subject {
  status: FunctionStatus | undefined;
  builds = 0;
  now = new Date("2026-01-01T00:00:00Z");
  readonly #spec: FunctionObject["spec"];

  constructor(spec: FunctionObject["spec"] = { repository: { url: "https://git.example/a" } }) {
    this.#spec = spec;
  }

  pass(changes: Partial<Observed>) {
    const observed = {
      fn: { metadata: { name: "hello", generation: 1 }, spec: this.#spec, status: this.status },
      now: this.now,
      source: { name: "hello", runtime: "node", invoke: "http", deployer: "knative", commit, ref: "main", checked: "" },
      target: `${repository}:latest`,
      registry: { credentials: { kind: "anonymous" }, warnings: [] },
      policy: { enabled: true, source: "operator" },
      latest: "3.0.2",
      secretVersions: "1",
      pinned: [],
      ...changes,
    } as Observed;
    const plan = planBuild(observed);
    if (plan.action?.kind === "start") {
      plan.record = { ...plan.action.record, commit };
      this.builds++;
    }
    const { status, notices } = planStatus(observed, plan);
    this.status = status;
    this.now = new Date(this.now.getTime() + 2 * 3_600_000);
    return { action: plan.action, notices, ready: conditionOf({ status }, "Ready") };
  }
}

test.each([
  ["2.4.0", "3.0.2", true],
  ["3.0.10", "3.0.2", false],
  ["v0.21.3", "v0.22.0", true],
  ["0.22.0", "v0.22.0", false],
  ["3.0.2-rc.1", "3.0.2", true],
  ["3.37.1.Final", "3.37.1", false],
  ["", "3.0.2", true],
  ["nightly", "nightly", false],
])("%j is older than %j: %s", (current, latest, older) => {
  expect(isOlder(current, latest)).toBe(older);
});

test("a failing build gets its attempts and no more, until a Secret changes or somebody asks", () => {
  const subject = new Subject();
  const failed = { ...OLD, build: { kind: "failed", message: "npm failed" } } as const;
  for (let pass = 0; pass < 20; pass++) subject.pass(failed);

  expect(subject.builds).toBe(MAX_ATTEMPTS);
  expect(subject.pass(OLD).ready).toMatchObject({
    reason: "DeployFailed",
    message: expect.stringContaining("npm failed"),
  });
  expect(subject.pass({ ...OLD, requested: true }).action?.kind).toBe("start");
  for (let pass = 0; pass < 20; pass++) subject.pass(failed);
  expect(subject.pass({ ...OLD, secretVersions: "2" }).action?.kind).toBe("start");
});

test("after a crash, a running build is resumed on its commit and a delivered one is only recorded", () => {
  const subject = new Subject();
  subject.pass(OLD);

  expect(subject.pass(OLD).action).toMatchObject({ commit: { exactly: commit }, record: { attempts: 0 } });
  expect(subject.pass(NEW)).toMatchObject({ action: undefined, ready: { status: "True" } });
  subject.pass(NEW);
  expect(subject.status?.history?.map(({ message }) => message)).toEqual([
    'Middleware updated from "2.4.0" to "3.0.2"',
  ]);
});

test("a rebuilt image that does not start is not built again, and the old version is still reported", () => {
  const subject = new Subject();
  const crashing = running("b", "3.0.2", "false");
  subject.pass(OLD);
  subject.pass({ ...crashing, build: { kind: "failed", message: "the revision failed" } });

  expect(subject.pass(crashing).ready).toMatchObject({ status: "False", reason: "ServiceNotReady" });
  expect(subject.builds).toBe(1);
  expect(subject.status?.middleware).toMatchObject({ current: "2.4.0", pendingRebuild: true });
});

test("a CLI that stamps no labels causes one deploy of spec.source, and no more", () => {
  const subject = new Subject({ source: { repositoryUrl: "https://git.example/a" } });
  const unlabelled = { ...NEW, labels: { key: "b", middleware: undefined, revision: undefined } };
  subject.pass({});
  expect(subject.status?.owned).toEqual(["hello"]);

  subject.pass({ ...unlabelled, build: { kind: "succeeded" } });
  subject.pass({ ...unlabelled, requested: true });

  expect(subject.builds).toBe(1);
});

test("whatever happens, Ready is true only beside true conditions, and an unchanged world comes to rest", () => {
  const problem = new Problem("Broken", "it is broken");
  const world = fc
    .tuple(
      fc.constantFrom<Partial<Observed>>(
        {},
        OLD,
        NEW,
        running("c", "3.0.2", "false"),
        { workload: problem },
        { ...OLD, labels: problem },
      ),
      fc.constantFrom<Partial<Observed>>(
        {},
        { sourceProblem: problem },
        { registry: problem },
        { latest: problem },
        { rival: "other" },
      ),
      fc.constantFrom<Observed["build"]>(
        undefined,
        { kind: "running" },
        { kind: "succeeded" },
        { kind: "failed", message: "no" },
      ),
    )
    .map(([workload, rest, build]) => ({ ...workload, ...rest, build }));
  const property = fc.property(fc.boolean(), fc.array(world, { minLength: 1 }), (owned, worlds) => {
    const subject = new Subject(owned ? { source: { repositoryUrl: "https://git.example/a" } } : undefined);
    for (const changes of worlds) {
      const { ready } = subject.pass(changes);
      const parts = subject.status?.conditions?.filter(({ type }) => type !== "Ready");
      expect(ready?.status === "True").toBe(parts?.every(({ status }) => status === "True"));
    }
    const last = worlds.at(-1) ?? {};
    for (let pass = 0; pass <= MAX_ATTEMPTS * 2; pass++) subject.pass(last);
    const { status } = subject;
    expect(subject.pass(last).notices).toEqual([]);
    expect(subject.status).toEqual(status);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a Function that needs no build owns the workload only if it has no rival", () => {
  const subject = new Subject({ source: { repositoryUrl: "https://git.example/a" } });
  expect(subject.pass({ ...NEW, rival: "other" }).ready?.status).toBe("True");
  expect(subject.status?.owned).toBeUndefined();
  subject.pass(NEW);
  expect(subject.status?.owned).toEqual(["hello"]);
});

test("a registry Secret is not judged before func.yaml has named the image", () => {
  const subject = new Subject();
  const registry = { secret: { metadata: { name: "login" } }, credentials: { kind: "anonymous" }, warnings: [] };
  const sourceProblem = new Problem("GitCloneFailed", "no such branch");

  const { ready } = subject.pass({ source: undefined, target: undefined, sourceProblem, registry });

  expect(conditionOf(subject, "RegistryReady")?.status).toBe("Unknown");
  expect(ready?.reason).toBe("GitCloneFailed");
});
