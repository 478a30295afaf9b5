import { cpus } from "node:os";
import { commandOf, family, megabytes, ownChildSeconds, threadsOf } from "./proc.ts";

export interface Usage {
  peakMegabytes: number;
  cpuSeconds: number;
  /** Among the threads that are not the control plane's. */
  busiestThreadSeconds: number;
  /** At the peak, by kind of process. */
  memory: string[];
  cpu: string[];
  threads: string[];
}

type Row = [what: string, amount: number];

const CONTROL_PLANE = ["kube-apiserver", "etcd", "kube-controller-manager"];
const KINDS: [kind: string, command: RegExp][] = [
  ...CONTROL_PLANE.map((name): [string, RegExp] => [name, new RegExp(`${name} --`)]),
  ["daemon (stand-ins and gateways)", /bin.daemon\.js/],
  ["runner (vitest and scenarios)", /func-conformance\.js|bin.runner\.js|vitest\.mjs/],
  ["operators", /func-ref-operator\.js|--func-cli-path/],
  ["functions", /(start\.cjs|server\.js|bin.cli\.js)/],
];
const OTHERS = "the rest (CLIs, build steps, git)";
const OUTSIDE = "not counted (other work on the machine, this sampler, orphans)";
const PERIOD_MS = 1_000;
const BUSIEST = 5;

/**
 * Samples a child of this process, and all below it, until `ended`. No other child may end meanwhile. Shared pages
 * count once, split among those that map them. Counting them slows the machine, so `withMemory` can leave it out.
 */
export async function usageOf(root: number, ended: Promise<unknown>, withMemory: boolean): Promise<Usage> {
  const before = { machine: busySeconds(), children: ownChildSeconds() };
  const times = new Map<number, Row>();
  const threads = new Map<string, Row>();
  let peak: Row[] = [];
  const timer = setInterval(() => {
    const memory: Row[] = [];
    for (const { id: pid, seconds } of family(root)) {
      const command = commandOf(pid);
      const kind = KINDS.find(([, pattern]) => pattern.test(command))?.[0] ?? OTHERS;
      if (withMemory) memory.push([kind, megabytes(pid, "smaps_rollup", "Pss")]);
      if (kind !== OTHERS) times.set(pid, [kind, seconds]);
      // One that is exiting has no command line, and may be of the control plane.
      if (!command || CONTROL_PLANE.includes(kind)) continue;
      for (const { id, seconds } of threadsOf(pid))
        threads.set(`${pid}/${id}`, [`${kind}, ${id === pid ? "main thread" : `thread ${id}`}`, seconds]);
    }
    if (sum(memory) > sum(peak)) peak = memory;
  }, PERIOD_MS);
  await ended.finally(() => clearInterval(timer));

  // The machine's busy time would also hold other work, and make a thread's share look smaller.
  const cpuSeconds = ownChildSeconds() - before.children;
  // Most of the rest lives too briefly to be sampled, so it is what remains.
  const seen = [...times.values()];
  const cpu = byKind([...seen, [OTHERS, cpuSeconds - sum(seen)]]);
  const busiest = largestFirst([...threads.values()]).slice(0, BUSIEST);
  return {
    peakMegabytes: sum(peak),
    cpuSeconds,
    busiestThreadSeconds: busiest[0]?.[1] ?? 0,
    memory: format(byKind(peak), "MB"),
    cpu: format([...cpu, [OUTSIDE, busySeconds() - before.machine - cpuSeconds]], "CPU s"),
    threads: format(busiest, "CPU s"),
  };
}

function busySeconds(): number {
  return cpus().reduce((total, { times }) => total + times.user + times.nice + times.sys, 0) / 1000;
}

function sum(rows: Row[]): number {
  return rows.reduce((total, [, amount]) => total + amount, 0);
}

function byKind(rows: Row[]): Row[] {
  const kinds = [...new Set(rows.map(([kind]) => kind))];
  return largestFirst(kinds.map((kind) => [kind, sum(rows.filter(([other]) => other === kind))]));
}

function largestFirst(rows: Row[]): Row[] {
  return rows.toSorted(([, a], [, b]) => b - a);
}

function format(rows: Row[], unit: string): string[] {
  return rows.map(([what, amount]) => `${amount.toFixed(0).padStart(5)} ${unit}  ${what}`);
}
