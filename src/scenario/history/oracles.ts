// What has to hold of a function after any step that changes it. No history has expected values of its own.

import { isEqual, omit, pickBy, union } from "es-toolkit";
import { Failure } from "../../contract/failure.ts";
import { httpScaledObjects } from "../../kube/keda.ts";
import type { Fixtures } from "../api/fixtures.ts";
import { type Claims, demand } from "./claims.ts";
import { runsBuild, type State } from "./model.ts";
import { type DeployerName, KINDS_OF, type Observed, observe, versionsOf } from "./observe.ts";
import { filesOf, type Project } from "./project.ts";
import { appliesTo, outlastsRebuild, type SettingName, settingNames, settings } from "./settings.ts";

export class Oracles {
  readonly #fixtures: Fixtures;
  readonly #project: Project;
  /** What was seen of each setting after the last step, right or wrong. */
  #last: Partial<Record<SettingName, unknown>> = {};
  /** Those that were wrong then, and have had their check. */
  #wrong: SettingName[] = [];
  readonly #firstRest = new Map<DeployerName, Record<string, unknown>>();

  constructor(fixtures: Fixtures, project: Project) {
    this.#fixtures = fixtures;
    this.#project = project;
  }

  /** `changed` settings get a check each. `further` makes more checks of what was seen. */
  async hold(
    claims: Claims,
    state: State,
    changed: SettingName[],
    further?: (seen: () => Observed) => Promise<unknown>,
  ): Promise<void> {
    let observed: Observed | undefined;
    await claims.first("it answers", async () => {
      observed = await observe(this.#fixtures, state.deployer, await this.#project.refIn(state));
    });
    // Without it, the checks below are blocked and not run.
    const seen = (): Observed => observed as Observed;

    await claims.also("its code", () => checkCode(state, seen()));
    await further?.(seen);
    if (this.#tellsOfBuild(state)) await claims.also("its files", () => checkFiles(seen()));
    await this.#checkSettings(claims, state, changed, seen);
    // Another CLI than the user's may make another Pod.
    if (!state.operator?.rebuilt || this.#fixtures.environment.hasOneCli)
      await claims.also("the rest of its Pod", () => this.#checkRest(state, seen()));
    await claims.also("nothing else runs", () => this.checkPlaces(state));
    if (!observed) return;
    this.#wrong = settingNames.filter((name) => this.#missOf(name, state, seen()));
    this.#last = Object.fromEntries(settingNames.map((name) => [name, settings[name].seen(seen())]));
  }

  /** The function is in one namespace, with one deployer, or nowhere. */
  async checkPlaces(state: State): Promise<void> {
    const { namespace } = await this.#project.refIn(state);
    for (const ref of await this.#project.refs()) {
      const isHere = ref.namespace === namespace;
      const kinds = Object.keys(await versionsOf(this.#fixtures, ref));
      // The garbage collector takes a moment over a scaler whose Deployment has gone.
      const found = isEqual(kinds, [httpScaledObjects.kind]) ? [] : kinds;
      const wanted = state.deployed && isHere ? KINDS_OF[state.deployer] : [];
      demand(isHere ? "its objects" : "its objects in the namespace that it has left", wanted, found);
    }
  }

  async #checkSettings(claims: Claims, state: State, changed: SettingName[], seen: () => Observed): Promise<void> {
    const check = (names: SettingName[]) => (note: { aspect: string; setting?: SettingName | undefined }) => {
      const misses = names.flatMap((name) => this.#missOf(name, state, seen()) ?? []);
      const [first] = misses;
      if (!first) return;
      Object.assign(note, { aspect: settings[first.name].family, setting: first.name });
      const message = misses.map(({ name, how, wanted }) => `${name} ${how}, and should be ${wanted}`).join("\n");
      const cause = misses.map(({ name, how }) => (names.length > 1 ? `${name} ${how}` : how)).join("; ");
      throw new Failure(message, { cause, wanted: first.wanted, seen: first.seen });
    };
    for (const name of changed) {
      const { needs, isOfBuild } = settings[name];
      if (isOfBuild && !this.#tellsOfBuild(state)) continue;
      await claims.also(name, check([name]), { needs: needs && [needs] });
    }
    const told = union(changed, this.#wrong);
    await claims.also("the other settings", check(settingNames.filter((name) => !told.includes(name))));
  }

  #tellsOfBuild(state: State): boolean {
    return this.#project.runtime === "node" && runsBuild(state);
  }

  #missOf(name: SettingName, state: State, observed: Observed): SettingMiss | undefined {
    const { deployer, settings: values, operator } = state;
    if (settings[name].isOfBuild && !this.#tellsOfBuild(state)) return undefined;
    const { seen: read, means = (value): unknown => value } = settings[name];
    const [wanted, seen] = [means(values[name], deployer), read(observed)];
    if (operator && !outlastsRebuild(name)) return undefined;
    if (!appliesTo(name, deployer) || isEqual(wanted, seen)) return undefined;
    const shown = (value: unknown): string => JSON.stringify(value) ?? "absent";
    const isUnset = isEqual(seen, means(undefined, deployer));
    const how = isUnset ? "is missing" : isEqual(seen, this.#last[name]) ? "has its old value" : `is ${shown(seen)}`;
    return { name, how, wanted: shown(wanted), seen: shown(seen) };
  }

  /** What no setting decides is the same by every route: at a first deploy or a later one, built here or there. */
  #checkRest({ deployer }: State, observed: Observed): void {
    const rest = restOf(observed);
    const first = this.#firstRest.get(deployer) ?? rest;
    this.#firstRest.set(deployer, first);
    const differs = (_: unknown, key: string): boolean => !isEqual(first[key], rest[key]);
    demand("what no setting decides, as after the first deploy", pickBy(first, differs), pickBy(rest, differs));
  }
}

interface SettingMiss {
  name: SettingName;
  how: string;
  wanted: string;
  seen: string;
}

/** A rebuild may take the deployed commit or, as upstream's does, a later one of the branch. */
function checkCode({ code, head, operator }: State, { answer }: Observed): void {
  const newest = operator?.rebuilt ? head : code;
  const version = Number(/^v(\d+)$/.exec(answer.reply)?.[1]);
  if (version >= code && version <= newest) return;
  const cause = version < code ? "older code" : "other code";
  throw new Failure(`The function runs ${cause}: ${answer.reply} in place of v${code}.`, { cause });
}

function checkFiles({ answer: { reply, files = [] } }: Observed): void {
  const wanted = filesOf(reply);
  const missing = wanted.filter((name) => !files.includes(name));
  const stale = files.some((name) => /^v\d+\.txt$/.test(name) && !wanted.includes(name));
  const cause = [...missing.map((name) => `no ${name}`), ...(stale ? ["a deleted file"] : [])].join(", ");
  if (!cause) return;
  throw new Failure(`The function finds ${cause} among its files. A star marks one that may be run.`, {
    cause,
    wanted: wanted.join(", "),
    seen: files.join(", "),
  });
}

function restOf({ metadata, pod, container }: Observed): Record<string, unknown> {
  const mounted = container.volumeMounts?.map(({ name }) => name) ?? [];
  const isOurs = (name: string): boolean => name.startsWith("TEST_") || name === "BUILT";
  const { livenessProbe, readinessProbe, env = [] } = container;
  const probes = [livenessProbe, readinessProbe].map((probe) => ({ ...probe, httpGet: probe?.httpGet?.port }));
  const decided = ["image", "env", "envFrom", "volumeMounts", "resources", "livenessProbe", "readinessProbe"] as const;
  return {
    labels: pickBy(metadata.labels ?? {}, (_, key) => /^(function\.knative|boson)\.dev\//.test(`${key}`)),
    ...omit(pod, ["serviceAccount", "serviceAccountName", "imagePullSecrets", "containerConcurrency"]),
    volumes: pod.volumes?.filter(({ name }) => !mounted.includes(name)).length ?? 0,
    containers: pod.containers.length,
    // The API server chooses this policy by the image's tag.
    container: omit(container, [...decided, "imagePullPolicy"]),
    variables: env.filter(({ name }) => !isOurs(name)),
    probes,
  };
}
