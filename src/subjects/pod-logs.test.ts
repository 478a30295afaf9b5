import { expect, test } from "vitest";
import { ApiError } from "../kube/transport.ts";
import { OperatorLines } from "./operator-output.ts";
import { PodLogs } from "./pod-logs.ts";

const pod = (name) => ({ metadata: { name, uid: name }, status: { containerStatuses: [{ state: { running: {} } }] } });
const at = (second, text) => `2026-01-01T00:00:0${second}.000000000Z ${text}\n`;

function follow(readLog) {
  const [seen, floods] = [[], []];
  const lines = new OperatorLines(
    ({ text }) => seen.push(text),
    (flood) => floods.push(flood),
  );
  return { logs: new PodLogs(readLog, lines), lines, seen, floods };
}

test("each replica's lines are passed on once, older ones and those of one instant included", async () => {
  const texts = { a: at(5, "a1") + at(5, "a2"), b: at(1, "b1") };
  const { logs, seen } = follow(async ({ metadata }) => texts[metadata.name]);
  await logs.read([pod("a"), pod("b")]);
  texts.a += at(5, "a3");
  texts.b += at(2, "b2");
  await logs.read([pod("a"), pod("b")]);
  expect(seen).toEqual(["a1", "a2", "b1", "a3", "b2"]);
});

test("a log that cannot be read is an error, unless its pod has gone", async () => {
  const failing = (status) => follow(() => Promise.reject(new ApiError(status, "", "no"))).logs.read([pod("a")]);
  await expect(failing(500)).rejects.toThrow("cannot read the log of the operator's pod a");
  await expect(failing(404)).resolves.toBeUndefined();
});

test("a flood is reported once, and no more of it is passed on", async () => {
  const { logs, seen, floods } = follow(async () => at(1, "again").repeat(200_000));
  await logs.read([pod("a"), pod("b")]);
  expect(floods).toEqual([expect.stringContaining("logged without end")]);
  expect(seen.length).toBeLessThan(100_000);
});

test("a stream passes on a last line that has no newline, and refuses an endless one", async () => {
  const { lines, seen, floods } = follow(undefined);
  await new Promise((ended) => lines.stream().end("one\r\ntwo", ended));
  expect(seen).toEqual(["one", "two"]);
  lines.stream().write("x".repeat(2 ** 20 + 1));
  await expect.poll(() => floods).toEqual([expect.stringContaining("a line of more than 1 MiB")]);
});
