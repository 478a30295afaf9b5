import { EventEmitter, once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { currentCondition, functions } from "../../src/contract/function-api.ts";
import type { Observation } from "../../src/environments/services.ts";
import { Informer } from "../../src/kube/informer.ts";
import { startProcess } from "../../src/process/group.ts";
import { isWork } from "../../src/scenario/engine/activity.ts";
import { type Bench, binary } from "./bench.ts";
import { type Figure, seconds } from "./figures.ts";
import { startFleet } from "./fleet.ts";
import { megabytes } from "./proc.ts";

const SETTLE_LIMIT_MS = 600_000;
/** Longer than the operator's watches last, so that their renewal is part of being idle. */
const IDLE_SECONDS = 90;
/** The Event that tells of the last status follows it. */
const LAST_EVENT_MS = 2_000;

export async function measureScale(bench: Bench): Promise<Figure[]> {
  const small = await settle(bench, 100, 0);
  const large = await settle(bench, 1_000, IDLE_SECONDS);
  const detail = `${large.time.toFixed(1)} s and ${small.time.toFixed(1)} s`;
  return [
    { what: "1,000 Functions, operator's peak memory", value: large.peak, unit: "MB", atMost: 250 },
    { what: `1,000 Functions, writes and clones in ${IDLE_SECONDS} s idle`, value: large.work, unit: "", atMost: 0 },
    {
      what: "1,000 Functions, time to settle beside 100",
      value: large.time / small.time,
      unit: "times",
      detail,
      atMost: 12,
    },
  ];
}

async function settle(bench: Bench, size: number, idle: number): Promise<{ time: number; peak: number; work: number }> {
  const work: Observation[] = [];
  await using fleet = await startFleet(bench, size, (seen) => isWork(seen) && work.push(seen));
  const ready = new Set<string>();
  const progress = new EventEmitter();
  await using informer = new Informer(fleet.kube, functions, {
    onChange: ({ object }) => {
      if (currentCondition(object, "Ready")?.status === "True") ready.add(object.metadata.name);
      if (ready.size === size) progress.emit("settled");
    },
  });
  await informer.synced;

  const flags = ["--health-probe-bind-address=0", "--metrics-bind-address=0"];
  const env = { PATH: bench.env.PATH, TMPDIR: bench.dir, KUBECONFIG: fleet.kubeconfig };
  await using operator = startProcess(process.execPath, [binary("func-ref-operator"), ...flags], { env });
  const exited = operator.exited.then(() => Promise.reject(new Error(`the operator exited:\n${operator.tail()}`)));
  bench.signal?.throwIfAborted();
  bench.signal?.addEventListener("abort", () => void operator.stop());
  const signal = AbortSignal.timeout(SETTLE_LIMIT_MS);
  const time = await seconds(() => Promise.race([once(progress, "settled", { signal }), exited]));

  const idleFrom = Date.now() + LAST_EVENT_MS;
  await Promise.race([delay(LAST_EVENT_MS + idle * 1000, undefined, { signal: bench.signal }), exited]);
  await fleet.flush();
  if (work.length < size)
    throw new Error(`only ${work.length} writes and clones were seen, so idleness cannot be told`);
  const peak = megabytes(operator.pid ?? 0, "status", "VmHWM");
  return { time, peak, work: work.filter((seen) => seen.time >= idleFrom).length };
}
