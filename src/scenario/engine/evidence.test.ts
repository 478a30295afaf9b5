import { expect, test } from "vitest";
import { fakeSession } from "../../../test/support/session.ts";
import { withEvidence } from "./evidence.ts";

const miss = { owner: "operator", kind: "miss", reason: "It did not rebuild.\n\nHistory" } as const;
const ended = (name, exitCode) => ({ name, state: { terminated: { exitCode } } });
const pod = {
  ...{ apiVersion: "v1", kind: "Pod", metadata: { name: "build", labels: { "tekton.dev/pipelineRun": "run" } } },
  spec: { containers: [{ name: "step-fetch" }, { name: "step-push" }, { name: "step-deploy" }] },
  status: { containerStatuses: [ended("step-deploy", 1), ended("step-fetch", 0), ended("step-push", 125)] },
};
const push = { source: "registry", client: "other", action: "push", method: "POST", repository: "hello", time: 2 };

function sessionWith(...entries) {
  const session = fakeSession();
  for (const entry of entries) session.record.add({ time: 5, ...entry });
  return session;
}

test("a miss quotes the first failed step, and the requests that stayed refused", async () => {
  const session = sessionWith(
    { ...push, repository: "base", auth: "anonymous", status: 401 },
    { ...push, repository: "base", auth: "accepted", status: 202, time: 3 },
    { ...push, auth: "anonymous", status: 401 },
    { source: "api", user: "a:default", verb: "get", resource: "configmaps", status: 403 },
    { source: "container", container: "build/step-push", text: "Copying\nError: unauthorized\n" },
    { source: "object", type: "modified", object: pod },
  );

  const { reason, buildError } = await withEvidence(session, miss, 0);

  expect(reason.split("\n")).toEqual([
    "It did not rebuild.",
    "The build failed in step-push: Error: unauthorized",
    "Refused: push POST hello anonymously -> 401",
    "Refused: default: get configmaps -> 403",
    "",
    "History",
  ]);
  expect(buildError).toBe("Error: unauthorized");
  expect((await withEvidence(session, miss, 6)).buildError).toBeUndefined();
});

test("after a stand-in's refusal a miss is the stand-in's, and a crash is still the subject's", async () => {
  const session = sessionWith({ source: "refusal", standIn: "Tekton", what: "retries" });

  expect(await withEvidence(session, miss, 0)).toMatchObject({ owner: "stand-in", kind: "error" });
  expect(await withEvidence(session, { ...miss, kind: "down" }, 0)).toMatchObject({ owner: "operator" });
});

test.each([
  ['main.go:7:2: knative.dev/func-go@v0.22.0: Get "http://proxy/": dial tcp: connection refused', "machine"],
  ["      ERROR: Could not find a version that satisfies the requirement hatchling (from versions: none)", "machine"],
  ['Error: Get "http://registry/v2/": dial tcp: connection refused', "operator"],
  ["function.go:9:14: undefined: neverDeclared", "operator"],
])("a command that failed with %s is the fault of the %s", async (line, owner) => {
  const exit = {
    source: "exit",
    by: "cli",
    pid: 1,
    args: ["build"],
    stdout: "",
    stderr: `${line}\nError: exit status 1`,
  };

  const ownerAfter = async (call, code, since) => {
    const session = sessionWith({ ...exit, source: "call", ...call }, { ...exit, code });
    return (await withEvidence(session, miss, since)).owner;
  };

  expect(await ownerAfter({}, 1, 0)).toBe(owner);
  expect(await ownerAfter({}, 1, 6)).toBe("operator");
  expect(await ownerAfter({}, 0, 0)).toBe("operator");
  expect(await ownerAfter({ args: ["deploy", "--remote"] }, 1, 0)).toBe("operator");
  expect(await ownerAfter({ env: { DOCKER_HOST: "unix:///engine" } }, 1, 0)).toBe("operator");
});

test("a Pod for which the cluster has no room is the machine's fault, unless it was placed later", async () => {
  const scheduled = (condition) => {
    const object = { ...pod, status: { conditions: [{ type: "PodScheduled", ...condition }] } };
    return { source: "object", type: "modified", object };
  };
  const waiting = (message) => scheduled({ status: "False", reason: "Unschedulable", message });
  const full = waiting("0/1 nodes are available: 1 Insufficient cpu.");
  const ownerAfter = async (...entries) => (await withEvidence(sessionWith(...entries), miss, 0)).owner;

  expect(await ownerAfter(full)).toBe("machine");
  expect(await ownerAfter(full, scheduled({ status: "True" }))).toBe("operator");
  expect(await ownerAfter(waiting('persistentvolumeclaim "absent" not found'))).toBe("operator");
});
