// Finds a shortest history that still fails. Each try takes seconds, so this goes by what the model knows, where
// fast-check's own shrinking would need hundreds of them.

import { isEqual, mapValues } from "es-toolkit";
import type { Deploy, History } from "../scenario/history/model.ts";
import { type Changes, type SettingName, settings } from "../scenario/history/settings.ts";
import { settingsIn, tidy, withDeploys, withOnly, withoutStep } from "./edits.ts";

export interface Lead {
  /** The step that failed. */
  at?: number | undefined;
  /** The setting that was wrong. */
  setting?: SettingName | undefined;
}

/** In the order in which they are taken away. */
const CIRCUMSTANCES: (keyof History)[] = [
  ...(["runtime", "privateRegistry", "neighbour", "name", "created", "checkout"] as const),
  ...(["dir", "branch", "privateGit", "builder", "deployer"] as const),
];

/** Resolves with the last history for which `stillFails` held, or else with the one that was given. */
export async function shrink(
  history: History,
  { at = history.steps.length, setting }: Lead,
  stillFails: (candidate: History) => Promise<boolean> | boolean,
): Promise<History> {
  let best = history;
  const tried = new Set([JSON.stringify(history)]);
  const attempt = async (edited: History): Promise<boolean> => {
    const candidate = tidy(edited);
    const key = JSON.stringify(candidate);
    if (tried.has(key) || candidate.steps.length === 0) return false;
    tried.add(key);
    const fails = await stillFails(candidate);
    if (fails) best = candidate;
    return fails;
  };
  const eachDeploy = async (change: (step: Deploy) => Partial<Deploy>): Promise<void> => {
    const changed = (only?: number): History =>
      withDeploys(best, (step, index) => ((only ?? index) === index ? { ...step, ...change(step) } : step));
    if (await attempt(changed())) return;
    for (const index of best.steps.keys()) await attempt(changed(index));
  };
  const dropSettings = async (names: SettingName[]): Promise<void> => {
    const others = settingsIn(best).filter((name) => !names.includes(name));
    if ((await attempt(withOnly(best, others))) || names.length < 2) return;
    const half = Math.ceil(names.length / 2);
    for (const part of [names.slice(0, half), names.slice(half)]) await dropSettings(part);
  };

  // What saves the most time comes first.
  best = { ...best, steps: best.steps.slice(0, at + 1) };
  const bare = (): History => ({ deployer: best.deployer, steps: best.steps });
  await attempt(withOnly(bare(), setting ? [setting] : []));
  await eachDeploy(() => ({ by: "image" }));
  for (let index = best.steps.length - 1; index >= 0; index--) {
    if (index !== at) await attempt(withoutStep(best, index));
  }
  await dropSettings(settingsIn(best).filter((name) => name !== setting));
  await attempt(bare());
  for (const key of CIRCUMSTANCES) await attempt({ ...best, [key]: undefined });
  if (best.deployer === "keda") await attempt({ ...best, deployer: "raw" });
  await eachDeploy(({ by }) => ({ by: by === "git" ? "upload" : by === "build" ? "local" : by }));
  for (const key of ["via", "move", "sameCode", "deployer", "set"]) await eachDeploy(() => ({ [key]: undefined }));
  await eachDeploy(({ set = {} }) => ({ set: ordinary(set) }));
  await attempt({ ...best, steps: best.steps.map((step) => ({ ...step, byName: undefined, all: undefined })) });
  return best;
}

function ordinary(changes: Changes): Changes {
  return mapValues(changes, (value, name) => {
    const [first, second] = settings[name].values;
    return value === null || isEqual(value, second) ? value : first;
  });
}
