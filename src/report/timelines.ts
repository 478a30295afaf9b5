// Keeps timelines, and the page that holds them, within bounds. What is cut is cut from the middle.

import { cut, groupBy } from "../util/text.ts";
import type { TimelineEntry } from "../verdict/results.ts";
import type { Results, ScenarioResult, Timeline } from "../verdict/schema.ts";

/** All timelines in report.html together, in bytes. */
export const PAGE_BUDGET = 24 * 2 ** 20;
/** How many times as much of it a failure gets as a pass. */
const FAILURE_WEIGHT = 10;
const NOTE = /^\[… (\d+) entries from this source cut …]$/;

/** Takes the excess from the middle of the busiest sources, so that a chatty log cannot push out the steps. */
export function thinOut(entries: TimelineEntry[], most: number): TimelineEntry[] {
  const groups = [...groupBy(entries, ({ source }) => source).values()];
  let half = Math.max(1, Math.floor(most / 2));
  while (half > 1 && groups.reduce((sum, group) => sum + Math.min(group.length, half * 2), 0) > most) half--;
  const dropped = groups.map((group) => group.slice(half, -half));
  const count = (group: TimelineEntry[]): number =>
    group.reduce((sum, { summary }) => sum + Number(NOTE.exec(summary)?.[1] ?? 1), 0);
  const notes = new Map(dropped.map((group) => [group[0], `[… ${count(group)} entries from this source cut …]`]));
  const gone = new Set(dropped.flat());
  return entries.flatMap((entry) => {
    const summary = notes.get(entry);
    if (summary) return { time: entry.time, source: entry.source, summary };
    return gone.has(entry) ? [] : entry;
  });
}

/** Takes timelines one by one. They stay whole while they fit the page together, and then each gets its share. */
export class PageTimelines {
  readonly #shares: Map<string, number>;
  readonly #kept = new Map<string, Timeline>();
  #size = 0;

  constructor(report: Results) {
    const violated = new Set(report.invariants.flatMap(({ violations }) => violations.map(({ scenario }) => scenario)));
    const weightOf = ({ id, status }: ScenarioResult): number =>
      status === "skipped" ? 0 : status === "passed" && !violated.has(id) ? 1 : FAILURE_WEIGHT;
    const total = report.scenarios.reduce((sum, scenario) => sum + weightOf(scenario), 0) || 1;
    this.#shares = new Map(
      report.scenarios.map((scenario) => {
        const outcomes = new Set(scenario.attempts.map(({ status, signature }) => `${status} ${signature}`)).size || 1;
        return [scenario.id, (PAGE_BUDGET * weightOf(scenario)) / total / outcomes];
      }),
    );
  }

  get all(): Timeline[] {
    return [...this.#kept.values()];
  }

  add(timeline: Timeline): void {
    if (!this.#shares.has(timeline.scenario)) return;
    const key = `${timeline.scenario} ${timeline.attempt}`;
    if (this.#size > PAGE_BUDGET) {
      this.#kept.set(key, this.#shrunk(timeline));
      return;
    }
    this.#kept.set(key, timeline);
    this.#size += sizeOf(timeline.entries);
    if (this.#size > PAGE_BUDGET) for (const [each, whole] of this.#kept) this.#kept.set(each, this.#shrunk(whole));
  }

  #shrunk(timeline: Timeline): Timeline {
    const share = this.#shares.get(timeline.scenario) ?? 0;
    let { entries } = timeline;
    let [most, longest] = [Math.min(entries.length, 3000), 16_000];
    while (sizeOf(entries) > share && (most > 2 || longest > 100)) {
      // Output goes first, because every line that is left still says what happened.
      if (longest > 1000 || most <= 2) longest >>= 1;
      else most >>= 1;
      entries = thinOut(timeline.entries, most).map(({ summary, detail, ...rest }) => {
        return { ...rest, summary: cut(summary, 700), detail: detail && cut(detail, longest) };
      });
    }
    // A slice of a string keeps the whole of it in memory, and a copy does not.
    return entries === timeline.entries ? timeline : { ...timeline, entries: structuredClone(entries) };
  }
}

/** As the page holds it: with no `<` inside, nothing can end its element early. */
export function embeddedJson(value: unknown): string {
  return JSON.stringify(value).replaceAll("<", "\\u003c");
}

function sizeOf(entries: TimelineEntry[]): number {
  return Buffer.byteLength(embeddedJson(entries));
}
