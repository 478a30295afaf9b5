// The edits in one hunk of a Go file that a compiler would notice.

import type { DiffLine } from "./diff.ts";
import { beginsInCode, type GoLine, readAsText, readGoLines } from "./go-text.ts";

export type Line = DiffLine & GoLine;

/** Lines of the base that give way to others. Neither holds a line that is only a comment or blank. */
export interface Edit {
  removed: Line[];
  added: Line[];
  /** The base's lines of code in the hunk, in order. */
  base: Line[];
}

/** Nothing if the hunk opens a comment or a string, and so changes lines that it does not show. */
export function editsIn(hunk: DiffLine[], isKnownCode: (oldNumber: number) => boolean): Edit[] | undefined {
  const isCode =
    hunk[0]?.oldNumber === 1 ||
    beginsInCode(
      hunk.map(({ text }) => text),
      (index) => hunk[index]?.sign !== "+" && isKnownCode(hunk[index]?.oldNumber ?? 0),
    );
  const sideWithout = (sign: "+" | "-"): { lines: Map<DiffLine, Line>; endsIn: string } => {
    const own = hunk.filter((line) => line.sign !== sign);
    const { lines, endsIn } = (isCode ? readGoLines : readAsText)(own.map(({ text }) => text));
    return { lines: new Map(own.map((line, index) => [line, { ...line, ...(lines[index] as GoLine) }])), endsIn };
  };
  const [before, after] = [sideWithout("+"), sideWithout("-")];
  if (before.endsIn !== after.endsIn) return undefined;

  const base = [...before.lines.values()].filter(({ meaning }) => meaning);
  const edits: Edit[] = [];
  let open: Edit | undefined;
  for (const line of hunk) {
    const [old, now] = [before.lines.get(line), after.lines.get(line)];
    // A line that stays may have been put inside a comment.
    if (old && now && old.meaning === now.meaning) {
      if (old.meaning) open = undefined;
      continue;
    }
    if (!open) edits.push({ removed: [], added: [], base });
    open = edits.at(-1) as Edit;
    if (old?.meaning) open.removed.push(old);
    if (now?.meaning) open.added.push(now);
  }
  return edits.map(withoutUnchanged).filter(({ removed, added }) => removed.length + added.length > 0);
}

/** gofmt aligns a line's neighbours anew. */
function withoutUnchanged({ removed, added, base }: Edit): Edit {
  const isSame = (at: number): boolean =>
    removed.length > 0 && added.length > 0 && removed.at(at)?.meaning === added.at(at)?.meaning;
  let gap = 0;
  while (isSame(0)) {
    gap = (removed.shift()?.oldNumber ?? 0) + 1;
    added.shift();
  }
  while (isSame(-1)) {
    gap = removed.pop()?.oldNumber ?? 0;
    added.pop();
  }
  // An insertion stands before the line of the base whose number it has.
  return { removed, added: gap > 0 ? added.map((line) => ({ ...line, oldNumber: gap })) : added, base };
}
