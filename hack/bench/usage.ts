import { readdirSync, readFileSync } from "node:fs";
import { cpus } from "node:os";

export interface Usage {
  peakMegabytes: number;
  /** At the peak, by kind of process. */
  memory: string[];
  cpu: string[];
}

const KINDS: [kind: string, command: RegExp][] = [
  ["kube-apiserver", /kube-apiserver --/],
  ["etcd", /etcd --/],
  ["kube-controller-manager", /kube-controller-manager --/],
  ["daemon (stand-ins and gateways)", /bin.daemon\.js/],
  ["runner (vitest and scenarios)", /func-conformance\.js|bin.runner\.js|vitest\.mjs/],
  ["operators", /func-ref-operator\.js/],
  ["functions", /(start\.cjs|server\.js|bin.cli\.js)/],
];
const OTHERS = "the rest (CLIs, build steps, git)";
const PERIOD_MS = 1_000;
const TICKS_PER_SECOND = 100;

const read = (pid: number, file: string): string => {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return ""; // It has just ended.
  }
};

/** A figure from one of a process's files in /proc, in megabytes. */
export function megabytes(pid: number, file: string, field: string): number {
  return Number(new RegExp(`^${field}:\\s+(\\d+) kB`, "m").exec(read(pid, file))?.[1] ?? 0) / 1024;
}

/** Samples a process and all below it until `ended`. Shared pages count once, split among those that map them. */
export async function usageOf(root: number, ended: Promise<unknown>): Promise<Usage> {
  const busyBefore = busySeconds();
  const times = new Map<number, [string, number]>();
  let peak: [string, number][] = [];
  const timer = setInterval(() => {
    const memory = family(root).map(({ pid, seconds }): [string, number] => {
      const command = read(pid, "cmdline").replaceAll("\0", " ");
      const kind = KINDS.find(([, pattern]) => pattern.test(command))?.[0] ?? OTHERS;
      if (kind !== OTHERS) times.set(pid, [kind, seconds]);
      return [kind, megabytes(pid, "smaps_rollup", "Pss")];
    });
    if (sum(memory) > sum(peak)) peak = memory;
  }, PERIOD_MS);
  await ended.finally(() => clearInterval(timer));

  // Most of the rest lives too briefly to be sampled, so it is what remains of the machine's busy time.
  const seen = [...times.values()];
  const cpu: [string, number][] = [...seen, [OTHERS, busySeconds() - busyBefore - sum(seen)]];
  return { peakMegabytes: sum(peak), memory: byKind(peak, "MB"), cpu: byKind(cpu, "CPU s") };
}

function family(root: number): { pid: number; seconds: number }[] {
  const all = readdirSync("/proc")
    .map(Number)
    .filter(Boolean)
    .map((pid) => {
      const fields = read(pid, "stat")
        .replace(/^.*\) /s, "")
        .split(" ")
        .map(Number);
      return { pid, parent: fields[1], seconds: ((fields[11] ?? 0) + (fields[12] ?? 0)) / TICKS_PER_SECOND };
    });
  const withChildren = (row: (typeof all)[number]): typeof all => [
    row,
    ...all.filter(({ parent }) => parent === row.pid).flatMap(withChildren),
  ];
  return all.filter(({ pid }) => pid === root).flatMap(withChildren);
}

function busySeconds(): number {
  return cpus().reduce((total, { times }) => total + times.user + times.nice + times.sys, 0) / 1000;
}

function sum(rows: [string, number][]): number {
  return rows.reduce((total, [, amount]) => total + amount, 0);
}

function byKind(rows: [string, number][], unit: string): string[] {
  return [...new Set(rows.map(([kind]) => kind))]
    .map((kind) => ({ kind, total: sum(rows.filter(([other]) => other === kind)) }))
    .sort((a, b) => b.total - a.total)
    .map(({ kind, total }) => `${total.toFixed(0).padStart(5)} ${unit}  ${kind}`);
}
