import type { Env } from "../process/group.ts";
import type { SubjectChoice } from "../subjects/subjects.ts";
import type { RunRecord } from "../verdict/results.ts";
import { type Listed, readCatalogue, type Selection, select } from "./catalogue.ts";
import { focusOnSubject } from "./focus.ts";
import { shardOf } from "./shard.ts";

export type ScopeOptions = Selection & Pick<RunRecord, "shard">;

/** The shipped scenarios that a run is to make. */
export interface Scope extends Pick<RunRecord, "selectedOverall" | "shard"> {
  selected: Listed[];
}

/** With `focus`, a gate leaves out what judges none of its subjects. */
export async function findScope(options: ScopeOptions, env: Env, focus: SubjectChoice = {}): Promise<Scope> {
  const { profile, scenario, suite } = options;
  const overall = focusOnSubject(select(await readCatalogue(env), options), { ...focus, profile, scenario, suite });
  return scopeOf(overall, options.shard);
}

export function scopeOf(overall: Listed[], shard?: Scope["shard"]): Scope {
  const selectedOverall = overall.map(({ id }) => id);
  const ids = shardOf(selectedOverall, shard);
  return { selected: overall.filter(({ id }) => ids.includes(id)), selectedOverall, shard };
}
