import { groupBy, sortBy } from "es-toolkit";
import { readResults } from "../report/store.ts";
import { type Coverage, hasBit, type Reach, type Reaches } from "./coverage.ts";
import { type FileChange, readDiff } from "./diff.ts";
import type { Line } from "./edits.ts";
import { type Effect, effectOf } from "./file-change.ts";
import type { Declared } from "./place.ts";
import { type SourceBlock, sourceFilesOf } from "./source.ts";
import { readCoverage } from "./store.ts";

interface Candidate {
  id: string;
  redoesKilledWork?: boolean;
}

export interface DiffSelection {
  /** The most specific first. */
  scenarios: string[];
  /** Why all are selected, if coverage cannot place the change. */
  everything?: string;
  /** Changed lines that no scenario reaches, such as `12-14, 30`. They are numbered as after the change. */
  untested: { file: string; lines: string }[];
}

/** Those of the scenarios that can reach what a unified diff changes, by the coverage of a run of its base. */
export async function selectByDiff(baseReportDir: string, diff: string, all: Candidate[]): Promise<DiffSelection> {
  const changes = readDiff(diff);
  const [{ scenarios }, coverage] = await Promise.all([readResults(baseReportDir), readCoverage(baseReportDir)]);
  const durations = new Map(scenarios.map(({ id, attempts }) => [id, attempts[0]?.durationMs ?? 0]));
  const cheapestFirst = sortBy(all, [({ id }) => durations.get(id) ?? 0]);
  if (coverage) return selectByCoverage(coverage, changes, cheapestFirst);
  return {
    scenarios: cheapestFirst.map(({ id }) => id),
    everything: "the base was run without --coverage",
    untested: [],
  };
}

/** Scenarios that are equally specific keep their order. */
export function selectByCoverage(coverage: Coverage, changes: FileChange[], all: Candidate[]): DiffSelection {
  const files = sourceFilesOf(coverage);
  const effects = changes.map((change) => effectOf(change, files));
  const placed = effects.flatMap((effect) => effect.placed);
  const blocks = placed.flatMap((place) => place.blocks);
  const everything = whyEverything(coverage, changes, effects);

  const known = new Map(Object.entries(coverage.scenarios));
  const reachersOf = (some: SourceBlock[]): string[] =>
    [...known].flatMap(([id, own]) => (reaches(own, some) ? id : []));
  const rarity = new Map<string, number>();
  for (const some of placed.flatMap((place) => [...place.nearest.map((block) => [block]), place.blocks])) {
    const reachers = reachersOf(some);
    for (const id of reachers) rarity.set(id, Math.min(reachers.length, rarity.get(id) ?? known.size));
  }
  const isProbed = reaches(coverage.probes, blocks);
  const mayReach = ({ id, redoesKilledWork }: Candidate): boolean => {
    const own = known.get(id);
    // If no process of the program ended by itself, none has done the work again.
    const isUnknown = (reach?: Reach): boolean => Boolean(reach?.lost && !(redoesKilledWork && reach.bits.length > 0));
    return own ? blocks.some(({ program }) => isUnknown(own[program])) : blocks.length > 0;
  };
  const scenarios = all
    .filter((one) => everything || isProbed || rarity.has(one.id) || mayReach(one))
    .map(({ id }) => id)
    .sort((a, b) => (rarity.get(a) ?? known.size + 1) - (rarity.get(b) ?? known.size + 1));
  const untested = untestedIn(effects, (some) => reachersOf(some).length > 0);
  return { scenarios, ...(everything && { everything }), untested };
}

function reaches(own: Reaches, blocks: SourceBlock[]): boolean {
  return blocks.some(({ program, index }) => own[program] && hasBit(own[program].bits, index));
}

/** Go or a library calls these by itself, or unchanged lines would call them in place of Go's own. */
const CALLED_UNSEEN = {
  function: /^(init|main|append|cap|clear|close|copy|delete|len|make|max|min|new|panic|print|println|recover)$/,
  method: /^(String|GoString|Format|Error|Is|As|Unwrap|IsZero|Close|Flush|(Marshal|Unmarshal|Read|Write|DeepCopy)\w*)$/,
};

function whyEverything({ uncovered }: Coverage, changes: FileChange[], effects: Effect[]): string | undefined {
  const unplaced = effects.find((effect) => effect.unplaced)?.unplaced;
  if (unplaced) return unplaced;
  const replaced = effects.flatMap((effect) => effect.replaced);
  const changed = effects.flatMap(({ placed, declared }) => [...placed, ...declared]).flatMap(({ lines }) => lines);
  for (const [index, { path, modules, placed, declared }] of effects.entries()) {
    const unseen = declared.find((one) => {
      // An exported method can make its type fit an interface that unchanged code asks for.
      const isForInterface = one.isMethod && /^[A-Z]/.test(one.name) && !calls(changed, one);
      const isOwn = one.name === "init" ? effects[index]?.replaced : replaced;
      const isImplicit = CALLED_UNSEEN[one.isMethod ? "method" : "function"].test(one.name);
      return !isOwn?.includes(one.name) && (isForInterface || isImplicit);
    });
    if (unseen) return `${path} declares ${unseen.name}, which unchanged code may call`;
    const blind = uncovered.find(({ module }) => placed.length > 0 && (!module || modules.includes(module)));
    if (blind) return `${blind.flag} may hold ${path}, and was not built with -cover`;
    const isRepeated = changes.slice(0, index).some((change) => change.newPath === path && change.hunks?.length);
    if (isRepeated && placed.length > 0) return `the diff changes ${path} more than once, so not always from the base`;
  }
  return undefined;
}

function calls(lines: Line[], { name, lines: own }: Declared): boolean {
  return lines.some((line) => !own.includes(line) && line.shape.split(/[^\w\x80-\xff]+/).includes(name));
}

function untestedIn(effects: Effect[], isReached: (blocks: SourceBlock[]) => boolean): DiffSelection["untested"] {
  const keyOf = (path: string, { newNumber }: Line): string => `${newNumber} ${path}`;
  const places = effects.flatMap(({ path, placed }) => placed.map((place) => ({ path, ...place })));
  const run = places.filter(({ blocks }) => isReached(blocks));
  // A new function counts as run once a line that is run calls it, or if it replaces one whose lines were run.
  let waiting = effects.flatMap(({ path, declared }) => declared.map((one) => ({ path, ...one })));
  const inherited = effects.flatMap(({ placed, replaced }) =>
    placed.some(({ blocks }) => isReached(blocks)) ? replaced : [],
  );
  const running = run.flatMap(({ lines }) => lines);
  for (;;) {
    const called = waiting.filter((one) => inherited.includes(one.name) || one.name === "init" || calls(running, one));
    if (called.length === 0) break;
    running.push(...called.flatMap(({ lines }) => lines));
    waiting = waiting.filter((one) => !called.includes(one));
  }
  // Several programs may hold a line, and one that runs it is enough.
  const tested = new Set(run.flatMap(({ path, lines }) => lines.map((line) => keyOf(path, line))));
  const left = [...places, ...waiting].flatMap(({ path, lines }) =>
    lines.filter((line) => !tested.has(keyOf(path, line))).map(({ newNumber }) => ({ path, newNumber })),
  );
  return Object.entries(groupBy(left, ({ path }) => path)).map(([file, lines]) => ({
    file,
    lines: rangesOf(lines.map(({ newNumber }) => newNumber)),
  }));
}

function rangesOf(numbers: number[]): string {
  const ranges: [number, number][] = [];
  for (const number of [...new Set(numbers)].sort((a, b) => a - b)) {
    const last = ranges.at(-1);
    if (last?.[1] === number - 1) last[1] = number;
    else ranges.push([number, number]);
  }
  return ranges.map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`)).join(", ");
}
