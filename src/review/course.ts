// A scenario that fails on one side does less there. What only the other side went on to do is no change of its own.

import type { Entry } from "../record/entries.ts";
import { mask } from "../verdict/masks.ts";

function actOf(entry: Entry): string | undefined {
  if (entry.source === "step") return mask(entry.summary);
  if (entry.source === "http") return mask(`${entry.method} ${entry.url}`);
  return entry.source === "call" && entry.by === "cli" ? mask(entry.args.join(" ")) : undefined;
}

/** What the scenario itself did, in order. */
export function courseOf(entries: Entry[]): string[] {
  return entries.flatMap((entry) => actOf(entry) ?? []);
}

/** The entries up to the first act that the other course lacks. */
export function within(entries: Entry[], course: string[]): Entry[] {
  const left = [...course];
  const end = entries.findIndex((entry) => {
    const act = actOf(entry);
    if (act === undefined) return false;
    const index = left.indexOf(act);
    if (index >= 0) left.splice(index, 1);
    return index < 0;
  });
  return end < 0 ? entries : entries.slice(0, end);
}
