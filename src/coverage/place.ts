// Places an edit among the blocks of the base: whoever can notice it has run one of them.

import type { Edit, Line } from "./edits.ts";
import { indentOf, leaveTheirBlock } from "./go-text.ts";
import { functionAt, holds, isTopLevel, type SourceBlock, type SourceFile, type SourceFunction } from "./source.ts";

export interface Placed {
  /** The changed lines, or for a deletion the line that is gone. */
  lines: Line[];
  /** Whoever runs the lines has run one of these. */
  blocks: SourceBlock[];
  /** Those on the lines themselves, which say who is the most likely to notice. */
  nearest: SourceBlock[];
}

/** A function that the edit declares. It runs only if a changed line calls it, or if it replaces one that was run. */
export interface Declared {
  name: string;
  isMethod: boolean;
  lines: Line[];
}

export interface Placement {
  placed: Placed[];
  declared: Declared[];
  /** The first line that lies outside all functions. */
  outside?: Line | undefined;
}

export function placeEdit(file: SourceFile, { removed, added, base }: Edit): Placement {
  const { statements, declared, outside } = split(added);
  if (outside) return { placed: [], declared, outside };
  const placed: Placed[] = [];
  let within: SourceFunction | undefined;
  for (const [index, line] of removed.entries()) {
    within = functionAt(file, line, base);
    const place = within && placeLine(within, line);
    if (!place) return { placed, declared, outside: line };
    const own = statements.slice(index, index === removed.length - 1 ? undefined : index + 1);
    placed.push({ ...place, lines: added.length === 0 ? [line] : own });
  }
  const [first] = statements;
  if (!first) return { placed, declared };

  const above = base.findLast(({ oldNumber }) => oldNumber < first.oldNumber);
  const below = base.find(({ oldNumber }) => oldNumber >= first.oldNumber);
  within = removed[0] ? functionAt(file, removed[0], base) : functionAround(file, first, [above, below], base);
  if (!within) return { placed, declared, outside: first };
  const nearest = removed.length > 0 ? [] : blocksAround(within, first, above, below);
  const isConfined = !leaveTheirBlock(statements) && (removed.length > 0 || nearest.length > 0);
  if (!isConfined && within.isLiteral) return { placed, declared, outside: first };
  if (removed.length === 0) placed.push({ lines: statements, blocks: isConfined ? nearest : within.blocks, nearest });
  else if (!isConfined) placed.push({ lines: [], blocks: within.blocks, nearest });
  return { placed, declared };
}

export function nameDeclaredBy({ shape, isInside }: Line): Pick<Declared, "name" | "isMethod"> | undefined {
  const [, receiver, name] = /^func +(\([^)]*\) *)?([^ ([]+)/.exec(shape) ?? [];
  return name && !isInside ? { name, isMethod: receiver !== undefined } : undefined;
}

/** Parts the lines that go on with what was there from those that begin a function, or any other declaration. */
function split(added: Line[]): { statements: Line[]; declared: Declared[]; outside?: Line } {
  const statements: Line[] = [];
  const declared: Declared[] = [];
  for (const line of added) {
    const name = nameDeclaredBy(line);
    if (name) declared.push({ ...name, lines: [] });
    const isOther = isTopLevel(line) ? !name && !/^([})]|\w+: *$)/.test(line.shape) : /^\/\//.test(line.meaning);
    if (isOther) return { statements, declared, outside: line };
    (declared.at(-1)?.lines ?? statements).push(line);
  }
  return { statements, declared };
}

/** A signature, the expression of a `case` and what follows a function literal are in no block, and so concern all. */
function placeLine({ blocks, isLiteral }: SourceFunction, line: Line): Omit<Placed, "lines"> | undefined {
  const { oldNumber, shape, meaning } = line;
  const nearest = blocks.filter(({ range: [first, , last] }) => first <= oldNumber && oldNumber <= last);
  const columns = [...shape.replace(/\belse\b/, "    ").matchAll(/[^ {}]/g)].map(({ index }) => index + 1);
  const isHeld = nearest.length > 0 && columns.every((at) => nearest.some((block) => holds(block, oldNumber, at)));
  if (isHeld && !meaning.startsWith("//")) return { blocks: nearest, nearest };
  return isLiteral ? undefined : { blocks, nearest };
}

function functionAround(
  file: SourceFile,
  { oldNumber }: Line,
  neighbours: (Line | undefined)[],
  base: Line[],
): SourceFunction | undefined {
  const [above, below] = neighbours.map((line) => line && functionAt(file, line, base));
  const inner = file.functions.find(({ firstLine, lastLine }) => firstLine < oldNumber && oldNumber <= lastLine);
  return inner ?? (above === below ? above : undefined);
}

/** The block that encloses an insertion, or else the one that it extends at its start or its end. */
function blocksAround({ blocks }: SourceFunction, line: Line, above?: Line, below?: Line): SourceBlock[] {
  const enclosing = blocks.filter(({ range: [first, , last] }) => first < line.oldNumber && line.oldNumber <= last);
  if (enclosing.length > 0) return enclosing;
  const isLevel = (other: Line | undefined): other is Line => other !== undefined && indentOf(other) === indentOf(line);
  if (isLevel(below)) return blocks.filter((block) => holds(block, below.oldNumber, indentOf(below) + 1));
  if (!isLevel(above) || /^ *[})]/.test(above.shape)) return [];
  return blocks.filter((block) => holds(block, above.oldNumber, indentOf(above) + 1));
}
