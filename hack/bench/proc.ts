// What Linux tells of processes and threads. One that has just ended reads as empty.
import { readdirSync, readFileSync } from "node:fs";

export interface Task {
  id: number;
  parent: number;
  /** CPU time. That of a process includes all its threads. */
  seconds: number;
  /** The CPU time of the children that it has waited for, with that of theirs. */
  childSeconds: number;
}

const TICKS_PER_SECOND = 100;

export function commandOf(pid: number): string {
  return read(`/proc/${pid}/cmdline`).replaceAll("\0", " ");
}

/** A figure from one of a process's files in /proc, in megabytes. */
export function megabytes(pid: number, file: string, field: string): number {
  return Number(new RegExp(`^${field}:\\s+(\\d+) kB`, "m").exec(read(`/proc/${pid}/${file}`))?.[1] ?? 0) / 1024;
}

/** A process and all below it. */
export function family(root: number): Task[] {
  const all = tasksIn("/proc");
  const withChildren = (task: Task): Task[] => [
    task,
    ...all.filter(({ parent }) => parent === task.id).flatMap(withChildren),
  ];
  return all.filter(({ id }) => id === root).flatMap(withChildren);
}

export function threadsOf(pid: number): Task[] {
  return tasksIn(`/proc/${pid}/task`);
}

export function ownChildSeconds(): number {
  return readTask("/proc", process.pid)?.childSeconds ?? 0;
}

function tasksIn(dir: string): Task[] {
  const ids = unlessEnded(() => readdirSync(dir), []).map(Number);
  return ids.filter(Boolean).flatMap((id) => readTask(dir, id) ?? []);
}

function readTask(dir: string, id: number): Task | undefined {
  const stat = read(`${dir}/${id}/stat`);
  if (!stat) return undefined;
  // The name before these fields may hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(") ") + 2).split(" ");
  const userAndSystem = (at: number): number => (Number(fields[at]) + Number(fields[at + 1])) / TICKS_PER_SECOND;
  return { id, parent: Number(fields[1]), seconds: userAndSystem(11), childSeconds: userAndSystem(13) };
}

function read(file: string): string {
  return unlessEnded(() => readFileSync(file, "utf8"), "");
}

function unlessEnded<T>(look: () => T, empty: T): T {
  try {
    return look();
  } catch {
    return empty;
  }
}
