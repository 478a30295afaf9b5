// Coverage in the text format that `go tool cover` reads.

import { type Coverage, hasBit, joinReaches } from "./coverage.ts";
import type { Block } from "./go-files.ts";

export interface ProfileLine {
  module: string;
  file: string;
  block: Block;
  isReached: boolean;
}

/** Each block once, though several programs may hold it. */
export function profileLines({ programs, scenarios }: Coverage): ProfileLine[] {
  const reaches = joinReaches(Object.values(scenarios));
  const lines = new Map<string, ProfileLine>();
  for (const [hash, functions] of Object.entries(programs)) {
    const bits = reaches[hash]?.bits ?? Buffer.alloc(0);
    const blocks = functions.flatMap(({ module, file, blocks }) => blocks.map((block) => ({ module, file, block })));
    for (const [index, line] of blocks.entries()) {
      const key = `${line.file} ${line.block.slice(0, 4)}`;
      lines.set(key, { ...line, isReached: hasBit(bits, index) || (lines.get(key)?.isReached ?? false) });
    }
  }
  return [...lines.values()];
}

export function formatProfile(lines: ProfileLine[]): string {
  const format = ({ file, block: [line, column, endLine, endColumn, statements], isReached }: ProfileLine): string =>
    `${file}:${line}.${column},${endLine}.${endColumn} ${statements} ${Number(isReached)}\n`;
  return `mode: set\n${lines.map(format).join("")}`;
}

export function percentReached(lines: ProfileLine[]): string {
  const statements = (some: ProfileLine[]): number => some.reduce((sum, { block }) => sum + block[4], 0);
  return `${((100 * statements(lines.filter(({ isReached }) => isReached))) / (statements(lines) || 1)).toFixed(1)}%`;
}
