// Reads a unified diff: git's, or that of `diff -u`.

import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from "diff";
import { messageOf, UsageError } from "../util/errors.ts";
import { cut, printable } from "../util/text.ts";

export interface DiffLine {
  sign: " " | "-" | "+";
  text: string;
  /** On a side that lacks the line, the number of the next line there. */
  oldNumber: number;
  newNumber: number;
}

export interface FileChange {
  /** Absent for a new file. */
  oldPath: string | undefined;
  /** Absent for a deleted file. */
  newPath: string | undefined;
  /** The paths start at the repository's root. Otherwise they may have directories in front. */
  isRooted: boolean;
  /** Absent where the diff does not show what changed, as in a binary file. */
  hunks: DiffLine[][] | undefined;
}

/** What `diff -r` says of a file instead of showing it. The parser passes over these. */
const UNSHOWN = /^(?:Only in (?:[^/\n]*\/?)(.*): (.+)|(?:Binary files|Files) (.+) and (.+) differ)$/gm;

export function readDiff(given: string): FileChange[] {
  const text = given.replace(/^\uFEFF/, "").replace(/\r+\n/g, "\n");
  if (text.trim() === "") throw new UsageError("the diff is empty. `git diff BASE` shows committed changes too");
  if (/^@@@/m.test(text)) throw new UsageError("the diff is that of a merge. Give one with a single base");
  const changes = parse(text).flatMap(changesOf);
  for (const [, dir, name, before = "", after = ""] of text.matchAll(UNSHOWN)) {
    const path = name ? [dir, name].filter(Boolean).join("/") : commonEnd(before, after) || after;
    const isListed = changes.some(({ oldPath, newPath, hunks }) => !hunks && [oldPath, newPath].includes(path));
    const isGits = before === "/dev/null" || after === "/dev/null";
    if (!isListed && !isGits) changes.push({ oldPath: path, newPath: path, isRooted: false, hunks: undefined });
  }
  if (changes.length > 0) return changes;
  const start = cut(printable(text.trimStart().split("\n")[0] ?? ""), 80);
  throw new UsageError(
    `the diff is no unified diff, as \`git diff --no-color\` or \`diff -u\` writes. It starts: ${start}`,
  );
}

function parse(text: string): StructuredPatch[] {
  try {
    return parsePatch(text);
  } catch (error) {
    throw new UsageError(`the diff is damaged: ${cut(printable(messageOf(error)), 200)}`);
  }
}

function changesOf(patch: StructuredPatch): FileChange[] {
  const { oldFileName: before, newFileName: after, isGit = false, isRename, isCopy, isBinary } = patch;
  if (before === undefined || after === undefined) {
    if (patch.hunks.length > 0) throw new UsageError("the diff is damaged: a hunk has no --- and +++ lines before it");
    return [];
  }
  const hunks = isBinary ? undefined : patch.hunks.map(linesOf);
  // `diff -N` gives an absent file the date of the epoch.
  const isAbsent = (name: string, date = ""): boolean => name === "/dev/null" || /^19(70-01-01|69-12-31) /.test(date);
  const isNew = patch.isCreate || isAbsent(before, patch.oldHeader);
  const isDeleted = patch.isDelete || isAbsent(after, patch.newHeader);
  const own = (name: string): string => name.replace(/^([abciwo12]|\.)\//, "");
  const common = isRename || isCopy || before === after ? "" : commonEnd(before, after);
  const [oldPath, newPath] = [common || own(before), common || own(after)];
  // A copy is a new file whose lines the diff does not show.
  if (isCopy) return [{ oldPath: undefined, newPath, isRooted: true, hunks: undefined }];
  // Two names for one file, such as main.go.orig and main.go.
  const isBackup = !isGit && !isNew && !isDeleted && oldPath !== newPath;
  const path = newPath.endsWith(".go") || !oldPath.endsWith(".go") ? newPath : oldPath;
  if (isBackup) return [{ oldPath: path, newPath: path, isRooted: false, hunks }];
  return [{ oldPath: isNew ? undefined : oldPath, newPath: isDeleted ? undefined : newPath, isRooted: isGit, hunks }];
}

/** The path of a file within the two trees that were compared. */
function commonEnd(before: string, after: string): string {
  const [one, other] = [before.split("/").reverse(), after.split("/").reverse()];
  const length = one.findIndex((part, index) => part !== other[index]);
  return (length < 0 ? one : one.slice(0, length)).reverse().join("/");
}

function linesOf({ oldStart, newStart, lines }: StructuredPatchHunk): DiffLine[] {
  if (!Number.isSafeInteger(oldStart + newStart))
    throw new UsageError("the diff is damaged: a hunk has no line numbers");
  let [oldNumber, newNumber] = [oldStart, newStart];
  return lines
    .filter((line) => !line.startsWith("\\"))
    .map((line) => {
      const sign = (line[0] ?? " ") as DiffLine["sign"];
      const numbered = { sign, text: line.slice(1), oldNumber, newNumber };
      if (sign !== "+") oldNumber++;
      if (sign !== "-") newNumber++;
      return numbered;
    });
}
