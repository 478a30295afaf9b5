import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PROBES } from "../subjects/counting.ts";
import type { Counting } from "../subjects/subjects.ts";
import { bitsOf, type Coverage, joinReaches, type Reaches } from "./coverage.ts";
import { type GoFunction, readCounters, readMeta } from "./go-files.ts";

interface Program {
  functions: GoFunction[];
  /** For each function of each package, the number of its first block. */
  starts: number[][];
}

/** Reads what the subjects' processes leave in their directories, as `counting.ts` lays them out. */
export class Collector {
  readonly #counting: Counting;
  readonly #programs = new Map<string, Program>();
  /** By the name of a directory, which is a namespace. */
  readonly #found = new Map<string, Reaches>();

  constructor(counting: Counting) {
    this.#counting = counting;
  }

  /** Takes the files of the scenario's processes that have ended. Each leaves most of a megabyte. */
  sweep(namespace: string, isLast = false): void {
    for (const name of readdirSync(this.#counting.dir).filter((other) => belongsTo(other, namespace))) {
      const reaches = this.#take(join(this.#counting.dir, name), isLast);
      this.#found.set(namespace, joinReaches([this.#found.get(namespace) ?? {}, ...reaches]));
    }
  }

  /** Takes the scenarios that ran to their end, once for each attempt. One that was skipped has no namespace. */
  finish(attempts: { id: string; namespace?: string | undefined }[]): Coverage {
    const reachesOf = (namespace: string): Reaches => {
      this.sweep(namespace, true);
      return this.#found.get(namespace) ?? {};
    };
    const scenarios = new Map<string, Reaches>();
    for (const { id, namespace } of attempts) {
      scenarios.set(id, joinReaches([scenarios.get(id) ?? {}, namespace ? reachesOf(namespace) : {}]));
    }
    const probes = reachesOf(PROBES);
    const programs = Object.fromEntries([...this.#programs].map(([hash, { functions }]) => [hash, functions]));
    return { programs, uncovered: this.#counting.uncovered, probes, scenarios: Object.fromEntries(scenarios) };
  }

  /** Go writes the meta file as a process starts, and the counters as it exits. Each gets its name once it is whole. */
  #take(dir: string, isLast: boolean): Reaches[] {
    const entries = readdirSync(dir, { withFileTypes: true });
    const reaches = entries.flatMap((entry) => (entry.isDirectory() ? this.#take(join(dir, entry.name), isLast) : []));
    for (const { name } of entries) {
      const [, hash] = /^covmeta\.(\w+)$/.exec(name) ?? [];
      if (!hash) continue;
      const { starts } = this.#program(hash, join(dir, name));
      const files = entries.filter((one) => one.name.startsWith(`covcounters.${hash}.`)).map((one) => one.name);
      if (files.length === 0 && !isLast) continue;
      const reached = files
        .flatMap((file) => parse(join(dir, file), readCounters))
        .flatMap(({ packageIndex, functionIndex, counts }) => {
          const start = starts[packageIndex]?.[functionIndex] ?? 0;
          return counts.flatMap((count, block) => (count > 0 ? start + block : []));
        });
      reaches.push({ [hash]: { bits: bitsOf(reached), lost: files.length === 0 } });
      for (const file of [name, ...files]) rmSync(join(dir, file));
    }
    return reaches;
  }

  #program(hash: string, metaFile: string): Program {
    const known = this.#programs.get(hash);
    if (known) return known;
    const packages = parse(metaFile, readMeta);
    let next = 0;
    const startOf = ({ blocks }: GoFunction): number => {
      next += blocks.length;
      return next - blocks.length;
    };
    const program = { functions: packages.flat(), starts: packages.map((functions) => functions.map(startOf)) };
    this.#programs.set(hash, program);
    return program;
  }
}

/** A scenario's further namespaces are named after its first. */
const belongsTo = (name: string, namespace: string): boolean => name === namespace || name.startsWith(`${namespace}-`);

function parse<T>(file: string, read: (bytes: Buffer) => T): T {
  try {
    return read(readFileSync(file));
  } catch (cause) {
    throw new Error(`cannot read the coverage in ${file}`, { cause });
  }
}
