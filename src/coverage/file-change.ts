// What one file's change means for the programs.

import { posix } from "node:path";
import { UsageError } from "../util/errors.ts";
import { printable } from "../util/text.ts";
import type { DiffLine, FileChange } from "./diff.ts";
import { type Edit, editsIn, type Line } from "./edits.ts";
import { type Declared, nameDeclaredBy, type Placed, placeEdit } from "./place.ts";
import { filesAt, hasBoundaryAt, misfitIn, type SourceFile } from "./source.ts";

export interface Effect {
  path: string;
  /** Those that hold the file, as far as is known. */
  modules: string[];
  placed: Placed[];
  declared: Declared[];
  /** The functions whose first line is removed, and may come back among the declared. */
  replaced: string[];
  /** Why any scenario may notice. */
  unplaced?: string | undefined;
}

/** Go's tools leave these out of every build. */
const NEVER_BUILT = /_test\.go$|(^|\/)testdata\//;
/** Unless a package there could embed them. Coverage knows no package without functions, so other pages may matter. */
const BESIDE_THE_PROGRAMS = /^(\.\w|(docs?|hack|tests?|e2e)\/)|(^|\/)([A-Z_-]+\.md|LICENSE|AUTHORS|\w*OWNERS\w*)$/;
/** func packs these into a Go file. */
const TEMPLATES = /(^|\/)templates\//;
/** A file's name can say for which systems it is. */
const PLATFORM = /_(linux|darwin|windows|freebsd|unix|amd64|arm64|arm|386|ppc64le|s390x)(_\w+)?\.go$/;

export function effectOf({ oldPath, newPath, isRooted, hunks }: FileChange, files: SourceFile[]): Effect {
  const path = printable(newPath ?? oldPath ?? "");
  const nothing: Effect = { path, modules: [], placed: [], declared: [], replaced: [] };
  const paths = [oldPath, newPath].filter((one) => one !== undefined);
  if (paths.every((one) => cannotMatter(one, files))) return nothing;
  if (
    paths.some((one) => !one.endsWith(".go") || (TEMPLATES.test(one) && filesAt(files, one, isRooted).length === 0))
  ) {
    return { ...nothing, unplaced: `${path} is not Go source that coverage counts` };
  }
  if (!hunks) return { ...nothing, unplaced: `the diff does not show what changes in ${path}` };
  const builtAs = (one: string): string => `${posix.dirname(one)} ${NEVER_BUILT.test(one)} ${PLATFORM.exec(one)?.[0]}`;
  if (new Set(paths.map(builtAs)).size > 1) return { ...nothing, unplaced: `${path} has moved into another build` };

  const known = oldPath === undefined ? [] : fitting(filesAt(files, oldPath, isRooted), hunks, path);
  const sources = known.length > 0 ? known : [{ module: "", path, functions: [] }];
  const effects = sources.map((source) => effectIn(source, hunks, path, paths.length === 1));
  return {
    path,
    modules: known.map(({ module }) => module),
    placed: effects.flatMap(({ placed }) => placed),
    declared: effects[0]?.declared ?? [],
    replaced: effects[0]?.replaced ?? [],
    unplaced: effects.find(({ unplaced }) => unplaced)?.unplaced,
  };
}

function cannotMatter(path: string, files: SourceFile[]): boolean {
  if (TEMPLATES.test(path)) return false;
  const isInPackage = (): boolean => files.some((file) => `/${path}`.includes(`/${posix.dirname(file.path)}/`));
  return NEVER_BUILT.test(path) || (BESIDE_THE_PROGRAMS.test(path) && !isInPackage());
}

function fitting(candidates: SourceFile[], hunks: DiffLine[][], path: string): SourceFile[] {
  const lines = hunks.flat().filter(({ sign }) => sign !== "+");
  const misfits = candidates.map((file) => misfitIn(file, lines));
  if (candidates.length === 0 || misfits.includes(undefined)) return candidates.filter((_, at) => !misfits[at]);
  throw new UsageError(
    `the diff does not fit the base: line ${misfits[0]} of ${path} was another when the base was built. ` +
      "Take the diff against the base's commit, or run the base again",
  );
}

function effectIn(
  file: SourceFile,
  hunks: DiffLine[][],
  path: string,
  isWholeFile: boolean,
): Omit<Effect, "path" | "modules"> {
  const read = hunks.map((hunk) => editsIn(hunk, (number) => hasBoundaryAt(file, number)));
  const all = read.flatMap((edits) => edits ?? []);
  const start = Math.min(...file.functions.map(({ firstLine }) => firstLine));
  const isImport = (line: Line, { base }: Edit): boolean =>
    line.oldNumber <= start && isPreamble(line, base, isWholeFile);
  const [removed = [], added = []] = (["removed", "added"] as const).map((side) =>
    all.flatMap((edit) => edit[side].filter((line) => isImport(line, edit))),
  );
  const edits = all.map((edit) => ({
    ...edit,
    removed: edit.removed.filter((line) => !removed.includes(line)),
    added: edit.added.filter((line) => !added.includes(line)),
  }));
  const placements = edits.map((edit) => placeEdit(file, edit));
  const outside = placements.find((placement) => placement.outside)?.outside;
  const isAlone = edits.every((edit) => edit.removed.length + edit.added.length === 0);
  const where = file.functions.length > 0 ? "outside any function" : "in no function that was built with -cover";
  const reasons = [
    read.includes(undefined) && `a comment or a string in ${path} takes in lines that the diff does not show`,
    outside && `${path}:${outside.sign === "-" ? outside.oldNumber : outside.newNumber} is ${where}`,
    changesMeaning(removed, added, isAlone) && `an import of ${path} changes what unchanged lines do`,
  ];
  return {
    placed: placements.flatMap(({ placed }) => placed),
    declared: placements.flatMap(({ declared }) => declared),
    replaced: edits.flatMap((edit) => edit.removed.flatMap((line) => nameDeclaredBy(line)?.name ?? [])),
    unplaced: reasons.find((reason) => typeof reason === "string"),
  };
}

const IMPORT = /^(?:import\n)?(?:([\w.]+)\n)?"([\w./~-]+)"$/;

/** An import, or the package clause of a file that comes or goes. */
function isPreamble({ meaning, oldNumber, shape }: Line, base: Line[], isWholeFile: boolean): boolean {
  if (/^import\n?\($/.test(meaning) || (isWholeFile && meaning.startsWith("package\n"))) return true;
  const above = base.findLast((line) => line.oldNumber < oldNumber);
  // Whatever else such a bracket closes has begun in a line that is not passed over.
  if (shape.trimEnd() === ")") return isWholeFile || IMPORT.test(above?.meaning ?? "");
  return IMPORT.test(meaning) && !/^return\n/.test(meaning) && !/[+=]$/.test(above?.meaning ?? "");
}

/** Another package under the same name, or one that is imported for what it does as it loads. */
function changesMeaning(removed: Line[], added: Line[], isAlone: boolean): boolean {
  const only = (lines: Line[], others: Line[]): string[] => {
    const specsOf = (some: Line[]): string[] => some.map(({ meaning }) => meaning.replace(/^import\n/, ""));
    return specsOf(lines)
      .filter((spec) => !specsOf(others).includes(spec))
      .flatMap((spec) => {
        const [, alias, path] = IMPORT.exec(spec) ?? [];
        return alias ?? path?.replace(/[./]v\d+$/, "").replace(/^(.*\/)?(go-)?/, "") ?? [];
      });
  };
  const [gone, come] = [only(removed, added), only(added, removed)];
  const isSwap = gone.some((name) => come.includes(name)) || (isAlone && gone.length > 0 && come.length > 0);
  return isSwap || [...gone, ...come].some((name) => name === "_" || name === ".");
}
