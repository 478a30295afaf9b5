import { expect, test } from "vitest";
import { startProcess } from "../../src/process/group.ts";
import { usageOf } from "./usage.ts";

// Each of two threads works until the process has used three seconds, however busy the machine is.
const TWO_THREADS = `
const work = "while (process.cpuUsage().user + process.cpuUsage().system < 3e6);";
new (require("node:worker_threads").Worker)(work, { eval: true });
eval(work);`;

test.runIf(process.platform === "linux")("a process's time is split among its threads", async () => {
  const { pid, exited } = startProcess(process.execPath, ["-e", TWO_THREADS], { env: {} });

  const { cpuSeconds, busiestThreadSeconds, threads } = await usageOf(pid, exited, false);

  expect(cpuSeconds).toBeGreaterThan(2.9);
  expect(busiestThreadSeconds).toBeGreaterThan(0);
  expect(busiestThreadSeconds).toBeLessThan(cpuSeconds * 0.9);
  expect(threads.slice(0, 2).filter((line) => line.endsWith("main thread"))).toHaveLength(1);
});
