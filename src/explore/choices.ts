// A step as the list of choices that were made in it. Pairs, known defects and steering are all stated in these words.

import { isEqual, uniq } from "es-toolkit";
import { type History, next, type Route, requested, type State, type Step, walk } from "../scenario/history/model.ts";
import type { Value } from "../scenario/history/setting.ts";
import { entriesOf, type SettingName, settingNames, settings } from "../scenario/history/settings.ts";

export interface Moment {
  step: Step;
  before: State;
}

/** A narrower choice comes with the wider ones, so that a defect of all builds on the cluster is one defect. */
const ROUTES: Record<Route, string[]> = {
  image: ["image"],
  digest: ["digest"],
  local: ["built", "built here", "local"],
  build: ["built", "built here", "build"],
  upload: ["built", "remote", "upload"],
  git: ["built", "remote", "git"],
};

const named = (choices: Record<string, unknown>): string[] => Object.keys(choices).filter((name) => choices[name]);
const valueChoice = (name: SettingName, value: Value | null): string =>
  value === null ? `removes ${name}` : `${name} = ${JSON.stringify(value)}`;

/** All but the settings. */
function circumstancesOf(history: History, { step, before }: Moment): string[] {
  const deployer = (step.do === "deploy" && step.deployer) || before.deployer;
  const common = [
    ...[step.do, deployer, ...named({ "without Knative": deployer !== "knative" })],
    ...named({ managed: before.operator, moved: before.moved, "long name": history.name, created: history.created }),
    ...named({ rebuilds: (next(before, step)?.operator?.builds ?? 0) > (before.operator?.builds ?? 0) }),
    ...named({ [`beside ${history.neighbour}`]: history.neighbour }),
    ...named({ [`in ${history.runtime}`]: history.runtime, "private registry": history.privateRegistry }),
    ...named({ checkout: history.checkout }),
  ];
  const repository = { subdirectory: history.dir, [`branch ${history.branch}`]: history.branch };
  if (step.do !== "deploy") {
    const flags = { "by name": "byName" in step && step.byName, "all namespaces": "all" in step && step.all };
    const source = step.do === "manage" || before.operator ? { ...repository, "private git": history.privateGit } : {};
    return [...common, ...named({ ...flags, ...source }), ...ROUTES[before.routes.at(-1) ?? "image"]];
  }
  const route = ROUTES[step.by ?? "image"];
  const removal = history.steps.slice(0, history.steps.indexOf(step)).findLast((earlier) => earlier.do === "delete");
  const wasByName = !before.deployed && removal?.do === "delete" && removal.byName;
  return [
    ...[...common, ...route, `via ${step.via ?? "file"}`],
    before.deployed ? "update" : before.routes.length > 0 ? "after a delete" : "first",
    ...named({ "after a delete by name": wasByName }),
    ...named({ move: step.move, "same code": step.sameCode, "other deployer": deployer !== before.deployer }),
    ...named({ "after a remote build": before.routes.some((earlier) => ROUTES[earlier].includes("remote")) }),
    ...(route.includes("remote") ? [history.builder ?? "default builder"] : []),
    ...(step.by === "git" || history.checkout ? named(repository) : []),
  ];
}

export function choicesAt(history: History, moment: Moment): string[] {
  const { step, before } = moment;
  const after = step.do === "deploy" ? requested(before, step) : before;
  const changes = entriesOf(step.do === "deploy" ? (step.set ?? {}) : {}).filter(
    ([name, value]) => !isEqual(value, before.settings[name]),
  );
  return uniq([
    ...circumstancesOf(history, moment),
    ...[...entriesOf(after.settings), ...changes].flatMap(([name, value]) => [
      `has ${settings[name].family}`,
      valueChoice(name, value),
    ]),
    ...entriesOf(after.settings).flatMap(([name, value]) => {
      const [kind] = settings[name].names?.(value) ?? [];
      return kind ? `names a ${kind}` : [];
    }),
    ...(before.deployed ? changes.map(([name]) => `changes ${settings[name].key}`) : []),
  ]);
}

export const choicesIn = (history: History): string[][] => walk(history).map((moment) => choicesAt(history, moment));

export const includesAll = (choices: string[], some: string[]): boolean => some.every((one) => choices.includes(one));

/** What shrinking ends on wherever a choice does not matter. */
const PLAINEST = new Set([
  ...["knative", "raw", "image", "local", "upload", "via file", "first", "default builder"],
  // These follow from a setting, which is named anyway.
  ...["Secret", "ConfigMap", "ServiceAccount", "pull Secret", "claim"].map((kind) => `names a ${kind}`),
  ...settingNames.flatMap((name) => settings[name].values.slice(0, 2).map((value) => valueChoice(name, value))),
]);

/** Of a shrunk history's choices, those that it needs in order to fail. */
export const essential = (choices: string[]): string[] => choices.filter((choice) => !PLAINEST.has(choice));

function pairsOf(some: string[], others: string[]): string[] {
  return some.flatMap((one) => others.flatMap((other) => (one === other ? [] : [one, other].sort().join(" & "))));
}

/** Each two choices that meet in a step, leaving its settings aside. */
export function widePairsIn(history: History): Set<string> {
  const all = walk(history).map((moment) => circumstancesOf(history, moment));
  return new Set(all.flatMap((circumstances) => pairsOf(circumstances, circumstances)));
}

/** Those, and each value with the deployer, route, way and moment of its step, and each setting with each other. */
export function pairsIn(history: History): Set<string> {
  const ofSettings = walk(history).flatMap((moment) => {
    const changes = entriesOf(moment.step.do === "deploy" ? (moment.step.set ?? {}) : {});
    const names = changes.map(([name]) => name);
    const values = changes.map(([name, value]) => valueChoice(name, value));
    return [...pairsOf(names, names), ...pairsOf(values, circumstancesOf(history, moment).filter(bearsOnValues))];
  });
  return new Set([...widePairsIn(history), ...ofSettings]);
}

const BEARING = new Set(["knative", "raw", "keda", ...Object.keys(ROUTES), "first", "update", "managed"]);
const bearsOnValues = (choice: string): boolean => BEARING.has(choice) || choice.startsWith("via ");
