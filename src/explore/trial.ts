// Plays one history as a scenario of its own, and says what it missed.

import { uniq } from "es-toolkit";
import { blamesSubject } from "../contract/failure.ts";
import type { Harm } from "../contract/requirement.ts";
import type { Run } from "../run/run.ts";
import { attempt } from "../scenario/engine/attempt.ts";
import type { Connection } from "../scenario/engine/connection.ts";
import { type Definition, define } from "../scenario/engine/definition.ts";
import type { Note } from "../scenario/history/claims.ts";
import { castOf, type History } from "../scenario/history/model.ts";
import { play } from "../scenario/history/play.ts";
import { cleaner, findingsOf } from "../verdict/findings.ts";
import type { FailureResult } from "../verdict/schema.ts";
import { choicesAt, choicesIn } from "./choices.ts";
import type { Lead } from "./shrink.ts";

export interface Miss extends Lead {
  /** What was checked: a kind of step, a family of settings, another claim, or an invariant. */
  aspect: string;
  /** The check, or the place of a violation. */
  part: string;
  harm: Harm;
  failure: Partial<FailureResult> & Pick<FailureResult, "signature">;
  /** Those of its step, or of all steps if it belongs to none. */
  choices: string[];
  /** It kept other checks from being made. */
  blocks: boolean;
}

export interface Trial {
  history: History;
  misses: Miss[];
  /** Why some check could not be made, where no subject is to blame. */
  errors: string[];
  /** If something missed: what was done, as shell commands. */
  commands: string[];
}

export type Player = (history: History) => Promise<Trial>;

export function definitionOf(history: History): Definition {
  return define("explore", "explore", { title: "A generated history", level: "must", ...castOf(history) });
}

export function playerOn(run: Run, connection: Connection): Player {
  return async (history) => {
    const notes = new Map<string, Note>();
    const outcome = await attempt(definitionOf(history), (fixtures) => play(fixtures, history, notes), connection);
    const record = { ...run.record([outcome]), selected: [], selectedOverall: [], rerun: [] };
    if (record.error) throw new Error(record.error);
    const { scenarios, invariants } = findingsOf(record, cleaner(record.credentials));
    const { checks = [], steps: commands = [] } = scenarios[0]?.attempts[0] ?? {};
    const anywhere = uniq(choicesIn(history).flat());

    const failed = checks.flatMap(({ name, status, harm = "wrong-result", signature = "", ...failure }): Miss | [] => {
      if (status !== "failed") return [];
      const note = notes.get(name);
      const { aspect = name, blocks = false, at, setting } = note ?? {};
      const choices = note ? choicesAt(history, note) : anywhere;
      return { aspect, part: name, harm, failure: { ...failure, signature }, choices, blocks, at, setting };
    });
    const violated = invariants.flatMap(({ id, harm = "wrong-result", violations }) =>
      violations.map(
        ({ place, ...failure }): Miss => ({ aspect: id, part: place, harm, failure, choices: anywhere, blocks: false }),
      ),
    );
    // A step that fails with a crash or a refused request is one finding. The history is played again without it.
    const misses = [...failed, ...(failed.some(({ blocks }) => blocks) ? [] : violated)];
    const errors = checks.flatMap(({ owner, reason = "" }) => (owner && !blamesSubject(owner) ? reason : []));
    return { history, misses, errors, commands };
  };
}

/** What stays of a miss when the names and values in its history change: the last words of its cause. */
export function gistOf({ aspect, failure: { buildError, cause, signature } }: Miss): string {
  const words = (buildError ?? cause ?? signature).replace(/"[^"]*"|'[^']*'|\d+/g, "");
  return `${aspect}: ${words.split(": ").at(-1)}`;
}
