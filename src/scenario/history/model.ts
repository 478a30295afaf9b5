// A history is what one user does to one function. This model says what they may expect after each step.

import { isEqual, omitBy, uniq } from "es-toolkit";
import type { RuntimeName } from "../../contract/runtimes.ts";
import type { Feature } from "../../subjects/features.ts";
import type { ScenarioOptions } from "../engine/definition.ts";
import type { DeployerName } from "./observe.ts";
import { appliesTo, type Changes, entriesOf, outlastsRebuild, type Settings, settings } from "./settings.ts";

/**
 * How the code gets to the cluster.
 * - `image`, `digest`: as a ready image, by its tag or by its digest.
 * - `local`: `deploy` builds it on this machine. With `build`, `func build` has done so before.
 * - `upload`, `git`: the cluster builds it.
 */
export const routes = ["image", "digest", "local", "build", "upload", "git"] as const;
export type Route = (typeof routes)[number];

/** Where a change is given. One that has no such spelling is written into func.yaml. */
export const ways = ["file", "flag", "variable", "config"] as const;
export type Way = (typeof ways)[number];

export interface Deploy {
  do: "deploy";
  /** `image` by default. */
  by?: Route | undefined;
  /** `file` by default. */
  via?: Way | undefined;
  set?: Changes | undefined;
  /** Each deploy has new code, unless this is set. */
  sameCode?: boolean | undefined;
  /** Into the other of two namespaces. */
  move?: boolean | undefined;
  /** Another deployer, from here on. */
  deployer?: DeployerName | undefined;
}

/**
 * What may happen once a Function hands the function over to the operator.
 * - `push`: new code goes to git only.
 * - `toggle`: `autoUpdateMiddleware` is switched over.
 * - `rotate`: the registry Secret gets a new account, and the old one is revoked.
 * - `release`: the operator gets a CLI with newer middleware.
 * - `restart`: the operator is stopped and started again.
 */
export const operations = ["push", "toggle", "rotate", "release", "restart"] as const;

export type Step = { /** Names its checks. */ as?: string | undefined } & (
  | Deploy
  | { do: "describe" | "delete"; byName?: boolean | undefined }
  | { do: "list"; all?: boolean | undefined }
  | { do: "invoke" }
  | { do: "manage" /** The newer middleware is out already. */; released?: boolean | undefined }
  | { do: (typeof operations)[number] }
);

export interface History {
  /** `knative` by default. */
  deployer?: DeployerName | undefined;
  /** `hello` by default. */
  name?: string | undefined;
  /** Of the code that is built. Otherwise the run's on the cluster, and the CLI's own on this machine. */
  runtime?: RuntimeName | undefined;
  /** Its images can be pulled only with a login, which its accounts have. */
  privateRegistry?: boolean | undefined;
  /** It starts from the template that `func create` writes. */
  created?: boolean | undefined;
  /** It lies in a clone of its repository, so each deploy hands it over. An operator gets the Function that the CLI wrote. */
  checkout?: boolean | undefined;
  /** For builds on the cluster, in place of the CLI's default. */
  builder?: "s2i" | undefined;
  /** The deployer of another function in its first namespace, which no step may touch. */
  neighbour?: DeployerName | undefined;
  /** Where the function is in its repository. */
  dir?: string | undefined;
  branch?: string | undefined;
  /** The operator needs a login for the repository. */
  privateGit?: boolean | undefined;
  steps: Step[];
}

export interface State {
  deployer: DeployerName;
  settings: Settings;
  deployed: boolean;
  /** It is, or was last, in the second namespace. */
  moved: boolean;
  /** The code that was last deployed answers `v${code}`, and the newest `v${head}`. */
  code: number;
  head: number;
  /** Those of all deploys so far. */
  routes: Route[];
  operator?: { released: boolean; autoUpdate: boolean; rebuilt: boolean; builds: number } | undefined;
}

export const isRemote = (route: Route): boolean => route === "upload" || route === "git";
export const isLocal = (route: Route): boolean => route === "local" || route === "build";
export const isBuilt = (route: Route): boolean => isRemote(route) || isLocal(route);
/** Whether what runs was built from the source, and is no ready image. */
export const runsBuild = ({ operator, routes }: State): boolean =>
  operator?.rebuilt || isBuilt(routes.at(-1) ?? "image");
export const isManaged = ({ steps }: History): boolean => steps.some((step) => step.do === "manage");

export const deploysOf = ({ steps }: History): Deploy[] => steps.filter((step) => step.do === "deploy");
export const routesOf = (history: History): Route[] => deploysOf(history).map(({ by = "image" }) => by);

export function startOf({ deployer = "knative" }: History): State {
  return { deployer, settings: {}, deployed: false, moved: false, code: 0, head: 0, routes: [] };
}

/** A deploy with an invalid value has to fail, and to change nothing. */
export function isRefused({ set = {} }: Deploy): boolean {
  return entriesOf(set).some(([name, value]) => isEqual(value, settings[name].invalid));
}

/** The state that a deploy asks for, whether or not it is to be refused. */
export function requested(state: State, step: Deploy): State {
  const code = step.sameCode && state.code > 0 && !state.operator ? state.code : state.head + 1;
  return {
    deployer: step.deployer ?? state.deployer,
    settings: omitBy({ ...state.settings, ...step.set }, (value) => value === null) as Settings,
    deployed: true,
    moved: state.moved !== Boolean(step.move),
    code,
    head: code,
    routes: [...state.routes, step.by ?? "image"],
    operator: state.operator && { ...state.operator, rebuilt: false },
  };
}

/** The state after a step. There is none if the step makes no sense there, or if upstream does not say what follows. */
export function next(state: State, step: Step): State | undefined {
  const after = afterUser(state, step);
  const operator = after?.operator;
  if (!after || !operator?.released || !operator.autoUpdate || operator.rebuilt) return after;
  return { ...after, operator: { ...operator, rebuilt: true, builds: operator.builds + 1 } };
}

function afterUser(state: State, step: Step): State | undefined {
  const { operator, deployed } = state;
  switch (step.do) {
    case "deploy":
      return mayDeploy(state, step) ? (isRefused(step) ? state : requested(state, step)) : undefined;
    case "describe":
    case "list":
    case "invoke":
      return deployed ? state : undefined;
    case "delete":
      return deployed && !operator ? { ...state, deployed: false } : undefined;
    case "manage":
      if (!deployed || operator || !isRebuildable(state)) return undefined;
      return { ...state, operator: { released: step.released ?? false, autoUpdate: true, rebuilt: false, builds: 0 } };
    case "push":
      return operator && { ...state, head: state.head + 1 };
    case "toggle":
      return operator && { ...state, operator: { ...operator, autoUpdate: !operator.autoUpdate } };
    case "release":
      return operator && !operator.released ? { ...state, operator: { ...operator, released: true } } : undefined;
    default:
      return operator && state;
  }
}

function mayDeploy(state: State, step: Deploy): boolean {
  const wanted = requested(state, step);
  const { by = "image", set = {} } = step;
  const switches = wanted.deployer !== state.deployer;
  // Only keda adds to what another deployer has made.
  if (switches && state.deployed && !(state.deployer === "raw" && wanted.deployer === "keda")) return false;
  if (entriesOf(set).some(([name, value]) => value === null && !(name in state.settings))) return false;
  if (entriesOf(wanted.settings).some(([name]) => !appliesTo(name, wanted.deployer))) return false;
  // A CLI may build in one language here, and the cluster in another.
  if (wanted.routes.some(isLocal) && wanted.routes.some(isRemote)) return false;
  if (isRefused(step) && isBuilt(by)) return false;
  // The func.yaml in git cannot know where the function was.
  if (step.move && by === "git") return false;
  return !state.operator || (isRebuildable(wanted) && !step.move && !switches && !isRefused(step));
}

/** Only a ready image has the older middleware. */
function isRebuildable(state: State): boolean {
  return !state.routes.some(isBuilt) && entriesOf(state.settings).every(([name]) => outlastsRebuild(name));
}

/** Each step that makes sense, with the states around it. */
export function walk(history: History): { step: Step; before: State; after: State }[] {
  let state = startOf(history);
  return history.steps.flatMap((step) => {
    const [before, after] = [state, next(state, step)];
    state = after ?? state;
    return after ? [{ step, before, after }] : [];
  });
}

/** The options of a scenario that plays this history: whom it judges, and what it needs. */
export function castOf(
  history: History,
): Pick<ScenarioOptions, "needs" | "operator" | "judges" | "minutes" | "runtimes"> {
  const own = [history.deployer, ...deploysOf(history).map(({ deployer }) => deployer)];
  const plain = own.filter((name) => name === "raw" || name === "keda");
  const all = [...own, history.neighbour].filter((name) => name === "raw" || name === "keda");
  // Upstream reaches a function without a route through a Pod of its pipeline's image.
  const dials = walk(history).some(({ step, after }) => step.do === "invoke" && after.deployer !== "knative");
  const needs: Feature[] = [
    ...all.flatMap((name): Feature[] => [`cli:${name}`, "env:deployments"]),
    ...(all.includes("keda") ? (["env:keda"] as const) : []),
    ...(routesOf(history).some(isLocal) ? (["cli:build"] as const) : []),
    ...(routesOf(history).some(isRemote) || dials ? (["cli:remote-build"] as const) : []),
  ];
  if (history.privateRegistry) needs.push("env:registry-gateway");
  if (history.checkout) needs.push("cli:sync", "operator:repository", "env:registry-gateway");
  if (history.dir && (history.checkout || isManaged(history))) needs.push("operator:subdirectory");
  const common = { minutes: 4 + history.steps.length, ...(history.runtime && { runtimes: [history.runtime] }) };
  if (!isManaged(history)) return { ...common, needs: uniq(needs), operator: "none", judges: ["cli"] };
  needs.push(
    ...(["operator:builds", "operator:repository", "operator:auto-update", "operator:watch-namespace"] as const),
    ...plain.map((name): Feature => `operator:${name}`),
    ...(history.privateGit ? (["env:git-gateway"] as const) : []),
    "env:registry-gateway",
  );
  return {
    ...common,
    needs: uniq(needs),
    operator: "own",
    judges: history.checkout ? ["cli", "operator"] : ["operator"],
  };
}
