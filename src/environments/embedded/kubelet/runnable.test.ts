import { expect, test } from "vitest";
import { limitIn } from "../refusal.ts";
import { checkRunnable, stopSignalOf } from "./runnable.ts";

function refusalOf({ pod = {}, container = {}, image = {} }) {
  const main = { name: "main", ...container };
  try {
    return checkRunnable(main, { spec: { containers: [main], ...pod } }, image);
  } catch (error) {
    return limitIn(error)?.what ?? error;
  }
}

test.each([
  [{ pod: { activeDeadlineSeconds: 5 } }, "a Pod's spec.activeDeadlineSeconds"],
  [{ pod: { hostUsers: false } }, "a Pod's spec.hostUsers"],
  [{ pod: { constructor: 1 } }, "a Pod's spec.constructor"],
  [{ pod: { dnsPolicy: "None" } }, "a Pod's spec.dnsPolicy: None"],
  [{ pod: { initContainers: [{ restartPolicy: "Always" }] } }, "a Pod's spec.initContainers.restartPolicy"],
  [{ container: { lifecycle: { preStop: { sleep: { seconds: 1 } } } } }, "a Pod's spec.containers.lifecycle"],
  [{ container: { startupProbe: { exec: { command: ["true"] } } } }, "a Pod's spec.containers.startupProbe.exec"],
  [{ container: { ports: [{ protocol: "TCP" }, { protocol: "UDP" }] } }, "a Pod's spec.containers.ports.protocol: UDP"],
  [
    { container: { securityContext: { readOnlyRootFilesystem: true } } },
    "a Pod's spec.containers.securityContext.readOnlyRootFilesystem: true",
  ],
  [{ image: { Memory: 1024 } }, "an image's config.Memory"],
  [{ image: { StopSignal: "SIGRTMIN+3" } }, "the stop signal SIGRTMIN+3"],
])("%j is refused by name", (given, what) => {
  expect(refusalOf(given)).toBe(what);
});

test("a field that is empty is not set", () => {
  const given = {
    pod: { affinity: {}, hostAliases: [] },
    container: { lifecycle: undefined },
    image: { Memory: null },
  };
  expect(refusalOf(given)).toBeUndefined();
});

test.each([
  [undefined, "SIGTERM"],
  ["", "SIGTERM"],
  ["9", "SIGKILL"],
  ["quit", "SIGQUIT"],
  ["SIGINT", "SIGINT"],
])("the stop signal %j is %s", (StopSignal, signal) => {
  expect(stopSignalOf({ StopSignal })).toBe(signal);
});
