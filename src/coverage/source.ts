// What coverage knows of the base's source: its files, and where their functions and blocks lie.

import { posix } from "node:path";
import type { Coverage } from "./coverage.ts";
import type { Line } from "./edits.ts";
import type { Block } from "./go-files.ts";
import { indentOf } from "./go-text.ts";

export interface SourceBlock {
  program: string;
  /** Among all of its program's. */
  index: number;
  range: Block;
}

export interface SourceFunction {
  name: string;
  /** It is a value in a declaration, which goes on around it. */
  isLiteral: boolean;
  firstLine: number;
  /** That of its last block. Closing braces may follow. */
  lastLine: number;
  blocks: SourceBlock[];
}

/** A file as one program has it. */
export interface SourceFile {
  module: string;
  /** Within its module. */
  path: string;
  functions: SourceFunction[];
}

export function sourceFilesOf({ programs }: Coverage): SourceFile[] {
  return Object.entries(programs).flatMap(([program, functions]) => {
    const files = new Map<string, SourceFile>();
    let index = 0;
    for (const { module, file, name, blocks } of functions) {
      const path = file.startsWith(`${module}/`) ? file.slice(module.length + 1) : file;
      const source = files.get(file) ?? { module, path, functions: [] };
      files.set(file, source);
      source.functions.push({
        name,
        isLiteral: /^func\.L\d/.test(name),
        firstLine: blocks.reduce((least, [line]) => Math.min(least, line), Number.POSITIVE_INFINITY),
        lastLine: blocks.reduce((most, [, , line]) => Math.max(most, line), 0),
        blocks: blocks.map((range) => ({ program, index: index++, range })),
      });
    }
    return [...files.values()];
  });
}

/** The files that a diff's path may mean. Both repositories can have one of that name. */
export function filesAt(files: SourceFile[], path: string, isRooted: boolean): SourceFile[] {
  // Go gives the whole path of a file that was named on its command line.
  const exact = files.filter(
    (file) =>
      file.path === path || (posix.isAbsolute(file.path) && path.includes("/") && file.path.endsWith(`/${path}`)),
  );
  if (exact.length > 0 || isRooted) return exact;
  const ending = files.filter((file) => file.path.includes("/") && path.endsWith(`/${file.path}`));
  const longest = Math.max(...ending.map((file) => file.path.length));
  return ending.filter((file) => file.path.length === longest);
}

export const blocksOf = ({ functions }: SourceFile): SourceBlock[] => functions.flatMap(({ blocks }) => blocks);

/** Whether the character in that column, counted from 1, is part of the block. */
export function holds({ range: [line, column, endLine, endColumn] }: SourceBlock, atLine: number, at: number): boolean {
  return (
    (atLine > line || (atLine === line && at >= column)) && (atLine < endLine || (atLine === endLine && at < endColumn))
  );
}

export function hasBoundaryAt(file: SourceFile, number: number): boolean {
  return blocksOf(file).some(({ range: [line, , endLine] }) => line === number || endLine === number);
}

export const isTopLevel = (line: Line): boolean => !line.isInside && indentOf(line) === 0;

/** The function that a line of the base belongs to. Its signature and closing lines lie outside its blocks. */
export function functionAt({ functions }: SourceFile, line: Line, base: Line[]): SourceFunction | undefined {
  const spanning = (other: Line | undefined): SourceFunction | undefined =>
    other && functions.find(({ firstLine, lastLine }) => firstLine <= other.oldNumber && other.oldNumber <= lastLine);
  if (spanning(line)) return spanning(line);
  const at = base.indexOf(line);
  const isLandmark = (other: Line): boolean => isTopLevel(other) || spanning(other) !== undefined;
  const [above, below] = [base.slice(0, at).findLast(isLandmark), base.slice(at + 1).find(isLandmark)];

  const isStillOpen = above !== undefined && (!isTopLevel(above) || /\{ *$/.test(above.shape));
  const closed = isStillOpen && (!isTopLevel(line) || line.meaning === "}") ? spanning(above) : undefined;
  const next = spanning(below);
  const endsSignature = below !== undefined && next?.firstLine === below.oldNumber && !/^func\b/.test(below.shape);
  const opened = endsSignature && (!isTopLevel(line) || /^(func\b|\))/.test(line.shape)) ? next : undefined;
  const found = closed ?? opened;
  return found?.isLiteral ? undefined : found;
}

/** The first line that cannot be the base's, since a block or a function of the base begins or ends otherwise there. */
export function misfitIn(file: SourceFile, lines: { oldNumber: number; text: string }[]): number | undefined {
  const blocks = blocksOf(file);
  return lines.find(({ oldNumber, text }) => {
    const bytes = Buffer.from(text).toString("latin1");
    const isEdge = (column: number): boolean =>
      column <= bytes.length + 1 &&
      !/^\s*\/\//.test(bytes) &&
      !/^(\s*|\w\w)$/.test(bytes.slice(Math.max(0, column - 2), column));
    return blocks.some(
      ({ range: [line, column, endLine, endColumn] }) =>
        (line === oldNumber && !isEdge(column)) || (endLine === oldNumber && !isEdge(endColumn)),
    );
  })?.oldNumber;
}
