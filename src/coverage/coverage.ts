// Which blocks of the subjects' Go source each scenario reached.

import type { Uncovered } from "../subjects/subjects.ts";
import type { GoFunction } from "./go-files.ts";

/** What the processes of one program did. */
export interface Reach {
  /** A bit for each of the program's blocks, in the order of its functions. */
  bits: Buffer;
  /** One of them was killed or crashed, and wrote no counters. It may have reached any block. */
  lost: boolean;
}

/** By the hash that Go gives each program's blocks. */
export type Reaches = Record<string, Reach>;

export interface Coverage {
  /** The functions of each program, by its hash. */
  programs: Record<string, GoFunction[]>;
  uncovered: Uncovered[];
  /** What ran when the subjects were asked for their versions and flags. Every scenario depends on the answers. */
  probes: Reaches;
  /** A scenario that was cut short has no entry, since it may reach more. */
  scenarios: Record<string, Reaches>;
}

export function hasBit(bits: Buffer, index: number): boolean {
  return ((bits[index >> 3] ?? 0) & (1 << (index & 7))) !== 0;
}

export function bitsOf(indexes: number[]): Buffer {
  const bits = Buffer.alloc(indexes.reduce((length, index) => Math.max(length, (index >> 3) + 1), 0));
  for (const index of indexes) bits[index >> 3] = (bits[index >> 3] ?? 0) | (1 << (index & 7));
  return bits;
}

export function joinReaches(all: Reaches[]): Reaches {
  const joined: Reaches = {};
  for (const [program, one] of all.flatMap(Object.entries<Reach>)) {
    const other = joined[program] ?? one;
    const [short, long] = one.bits.length < other.bits.length ? [one.bits, other.bits] : [other.bits, one.bits];
    const bits = Buffer.from(long.map((byte, at) => byte | (short[at] ?? 0)));
    joined[program] = { bits, lost: one.lost || other.lost };
  }
  return joined;
}

/** Joins runs of different scenarios. */
export function mergeCoverage(parts: Coverage[]): Coverage | undefined {
  if (parts.length === 0) return undefined;
  const uncovered = new Map(parts.flatMap((part) => part.uncovered).map((one) => [JSON.stringify(one), one]));
  return {
    programs: Object.assign({}, ...parts.map(({ programs }) => programs)),
    uncovered: [...uncovered.values()],
    probes: joinReaches(parts.map(({ probes }) => probes)),
    scenarios: Object.assign({}, ...parts.map(({ scenarios }) => scenarios)),
  };
}
