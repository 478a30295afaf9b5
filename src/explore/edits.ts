// Ways to make a history simpler, for shrinking and for steering.

import { omitBy, pickBy, uniq } from "es-toolkit";
import { isEmpty } from "es-toolkit/compat";
import {
  type Deploy,
  deploysOf,
  type History,
  isBuilt,
  next,
  routesOf,
  type Step,
  startOf,
} from "../scenario/history/model.ts";
import { type Changes, entriesOf, type SettingName } from "../scenario/history/settings.ts";
import { choicesIn, includesAll } from "./choices.ts";

/** Without the steps that make no sense, the removals of what is not set, and whatever says only what is the default. */
export function tidy(history: History): History {
  const isDefault = (value: unknown, key: PropertyKey): boolean =>
    value === undefined ||
    (key === "by" && value === "image") ||
    (key === "via" && value === "file") ||
    (key === "set" && isEmpty(value));
  let state = startOf(history);
  const steps = history.steps.flatMap((raw) => {
    const isNoChange = (value: unknown, name: SettingName): boolean => value === null && !(name in state.settings);
    const whole = raw.do === "deploy" ? { ...raw, set: omitBy(raw.set ?? {}, isNoChange) } : raw;
    const step = omitBy(whole, isDefault) as Step;
    const after = next(state, step);
    state = after ?? state;
    return after ? [step] : [];
  });
  // A ready image is always of Node.
  const runtime = routesOf({ steps }).some(isBuilt) ? history.runtime : undefined;
  return { ...omitBy({ ...history, runtime }, isDefault), steps };
}

export function withDeploys(history: History, change: (step: Deploy, at: number) => Deploy): History {
  return { ...history, steps: history.steps.map((step, at) => (step.do === "deploy" ? change(step, at) : step)) };
}

export function settingsIn(history: History): SettingName[] {
  return uniq(deploysOf(history).flatMap(({ set = {} }) => entriesOf(set).map(([name]) => name)));
}

export function withOnly(history: History, names: SettingName[]): History {
  const isKept = (_: unknown, name: SettingName): boolean => names.includes(name);
  return withDeploys(history, (step) => ({ ...step, set: pickBy(step.set ?? {}, isKept) as Changes }));
}

/** The next deploy takes over the settings of one that goes. */
export function withoutStep(history: History, at: number): History {
  const gone = history.steps[at];
  const heir = history.steps.findIndex((step, index) => index > at && step.do === "deploy");
  const inherited = gone?.do === "deploy" ? gone.set : {};
  const { steps } = withDeploys(history, (step, index) =>
    index === heir ? { ...step, set: { ...inherited, ...step.set } } : step,
  );
  return { ...history, steps: steps.toSpliced(at, 1) };
}

/** As much of the history as can be had with no step that makes all of these choices. */
export function steeredAround(history: History, choices: string[]): History {
  const firstHit = (some: History): number => choicesIn(some).findIndex((made) => includesAll(made, choices));
  if (firstHit(history) < 0) return history;
  const bare = withOnly(history, []);
  const at = firstHit(bare);
  if (at >= 0) return steeredAround(tidy(withoutStep(history, at)), choices);
  const kept: SettingName[] = [];
  for (const name of settingsIn(history)) if (firstHit(withOnly(history, [...kept, name])) < 0) kept.push(name);
  return tidy(withOnly(history, kept));
}
