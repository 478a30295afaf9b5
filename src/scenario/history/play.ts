// Plays a history. A step that fails and has changed nothing is taken back, so that it hides none of the later ones.

import { isEqual, pickBy } from "es-toolkit";
import { FUNCTION_NAME_LABEL, kedaDeployer, rawDeployer } from "../../contract/deployers.ts";
import { CRASH_LINE, Failure } from "../../contract/failure.ts";
import { volumeClaims } from "../../kube/core.ts";
import { triggers } from "../../kube/eventing.ts";
import { httpScaledObjects } from "../../kube/keda.ts";
import { coreServices } from "../../kube/network.ts";
import type { KubeObject, ObjectRef, Resource } from "../../kube/objects.ts";
import { pipelineRuns, pipelines } from "../../kube/tekton.ts";
import { exitFailure } from "../api/cli-result.ts";
import type { Fixtures } from "../api/fixtures.ts";
import { deployPlain } from "../api/in-cluster.ts";
import type { PushedImage } from "../api/registry.ts";
import { Claims, demand, type Note } from "./claims.ts";
import { type Command, prepare } from "./deploy.ts";
import { checkHandOver, checkNoFunction } from "./hand-over.ts";
import { Management, type Operation } from "./management.ts";
import {
  type Deploy,
  type History,
  isRefused,
  isRemote,
  next,
  requested,
  type State,
  type Step,
  startOf,
  walk,
} from "./model.ts";
import { deployers, type Observed, versionsOf } from "./observe.ts";
import { Oracles } from "./oracles.ts";
import { Project, type Stage } from "./project.ts";
import { checkDescribe, checkInvoke, checkList, digestOf, type Running } from "./queries.ts";
import { entriesOf, type SettingName, settings } from "./settings.ts";

/** Makes the checks of each step. `notes` gets what each of them was about, by its name. */
export async function play(fixtures: Fixtures, history: History, notes = new Map<string, Note>()): Promise<void> {
  const planned = walk(history);
  const senseless = history.steps.findIndex((step, at) => planned[at]?.step !== step);
  if (senseless >= 0) throw new Error(`step ${senseless + 1} of the history makes no sense after those before it`);

  const player = new Player(fixtures, history, await Project.create(fixtures, history));
  await player.addNeighbour();
  let state: State | undefined = startOf(history);
  let obstacle: string | undefined;
  for (const [at, { step, ...ideal }] of planned.entries()) {
    const before: State = state ?? ideal.before;
    const after: State | undefined = state && next(state, step);
    // A step that an earlier miss has made impossible still names its checks, as blocked.
    const claims: Claims = new Claims(fixtures.check, notes, { at, step, before }, after ? undefined : obstacle);
    const reached = await player.take(step, claims, after ? { before, after } : ideal);
    if (!after) continue;
    if (reached !== "after") obstacle = claims.obstacle ?? obstacle;
    state = { before, after, unknown: undefined }[reached];
  }
  await player.checkNeighbour();
}

type Reached = "before" | "after" | "unknown";

interface Around {
  before: State;
  after: State;
}

class Player {
  readonly #fixtures: Fixtures;
  readonly #history: History;
  readonly #project: Project;
  readonly #oracles: Oracles;
  readonly #management: Management;
  #neighbour: (Running & { versions: object }) | undefined;
  /** The ready image that the user last deployed. */
  #byHand: PushedImage | undefined;

  constructor(fixtures: Fixtures, history: History, project: Project) {
    this.#fixtures = fixtures;
    this.#history = history;
    this.#project = project;
    this.#oracles = new Oracles(fixtures, project);
    this.#management = new Management(fixtures, history, project);
  }

  get #stage(): Stage {
    return { fixtures: this.#fixtures, history: this.#history, project: this.#project };
  }

  async addNeighbour(): Promise<void> {
    const deployer = this.#history.neighbour;
    if (!deployer) return;
    // Its name starts as the function's does.
    const ref = this.#fixtures.cluster.ref(`${this.#project.name.slice(0, 20)}-2`);
    const { pinned } = await this.#project.registry.pushFunction({ name: ref.name });
    if (deployer === "knative") await this.#fixtures.workloads.deploy(pinned, { name: ref });
    else await deployPlain(this.#fixtures, deployer === "raw" ? rawDeployer : kedaDeployer, pinned, ref.name);
    this.#neighbour = { ref, deployer, runtime: "node", versions: await versionsOf(this.#fixtures, ref) };
  }

  async checkNeighbour(): Promise<void> {
    if (!this.#neighbour) return;
    const { ref, versions } = this.#neighbour;
    const stands = async (): Promise<string> =>
      isEqual(await versionsOf(this.#fixtures, ref), versions) ? "untouched" : "changed or removed";
    await this.#fixtures.check.equal("the other function", "untouched", stands, { harm: "data-loss" });
  }

  async take(step: Step, claims: Claims, around: Around): Promise<Reached> {
    const { after } = around;
    if (step.do === "deploy") return (isRefused(step) ? this.#refuse : this.#deploy).call(this, step, claims, around);
    if (step.do === "delete") return this.#delete(claims, after, step.byName);
    const ref = await this.#project.refIn(after);
    const own = { ref, deployer: after.deployer, runtime: this.#project.runtime };
    const others = this.#neighbour && !after.moved ? [this.#neighbour] : [];
    if (step.do === "describe") await checkDescribe(this.#fixtures, claims, this.#project, own, step.byName);
    else if (step.do === "list") await checkList(this.#fixtures, claims, [own, ...others], step.all);
    else if (step.do === "invoke") await checkInvoke(this.#fixtures, claims, this.#project, after);
    else return this.#operate(step.do as Operation, claims, after);
    return "after";
  }

  async #deploy(step: Deploy, claims: Claims, { before, after }: Around): Promise<Reached> {
    const { cli, cluster } = this.#fixtures;
    const deployer = deployers[after.deployer];
    const undo = await this.#checkpoint();
    let command: Command | undefined;
    let [served, image] = [false, ""];
    const deployed = await claims.first(undefined, async () => {
      command = await this.#prepare(step, before);
      await cli.succeeds(command.args, command.options);
      const placed = await cluster.get(deployer.resource, await this.#project.refIn(after));
      served = deployer.isServing(placed);
      image = deployer.imageOf(placed);
      this.#byHand = command.image;
    });
    // Without Knative, nothing says when an update has to be complete: the old Pods serve meanwhile.
    if (!after.operator && (after.deployer === "knative" || !before.deployed)) {
      await claims.also("it serves when the command ends", () => demand("whether it serves", true, served));
    }
    if (!after.operator?.rebuilt) await claims.also("its image", () => this.#checkImage(image, command));
    if (this.#history.checkout) await checkHandOver(this.#stage, claims, after);
    await this.#judge(
      claims,
      this.#possible(after),
      entriesOf(step.set ?? {}).map(([name]) => name),
    );
    if (!deployed) return (await undo()) ? "before" : "unknown";
    return claims.obstacle ? "unknown" : "after";
  }

  /** A ready image is the one that was named. One that was built is pinned, or a later push would change what runs. */
  async #checkImage(image: string, command: Command | undefined): Promise<void> {
    const digest = await digestOf(this.#project, image);
    const isPinned = image.includes("@");
    const named = command?.image && (await digestOf(this.#project, command.image.pinned));
    if (named) demand("the image", "the one that was named", digest === named ? "the one that was named" : "another");
    const byTag = command?.image && ![...command.args, command.options.env?.FUNC_IMAGE].includes(command.image.pinned);
    if (!byTag) demand("how the workload names its image", "by digest", isPinned ? "by digest" : "by tag");
  }

  async #refuse(step: Deploy, claims: Claims, { before }: Around): Promise<Reached> {
    const undo = await this.#checkpoint();
    await claims.first(
      undefined,
      async () => {
        const { args, options } = await this.#prepare(step, before);
        const result = await this.#fixtures.cli.run(args, options);
        if (CRASH_LINE.test(result.output)) throw exitFailure(args, result);
        if (result.code !== 0) return;
        throw new Failure("func deploy accepted an invalid setting.", { owner: "cli", cause: "exit code 0" });
      },
      { harm: "wrong-result" },
    );
    const isUnharmed = await undo();
    await claims.first("it harms nothing", async () => {
      if (isUnharmed) return;
      await this.#oracles.checkPlaces(before);
      throw new Failure("A deploy that was refused has changed the function.", { owner: "cli", cause: "changed" });
    });
    return isUnharmed ? "before" : "unknown";
  }

  async #delete(claims: Claims, after: State, byName = false): Promise<Reached> {
    const { cli, cluster } = this.#fixtures;
    const ref = await this.#project.refIn(after);
    const args = ["delete", ...(byName ? [ref.name, "--namespace", ref.namespace ?? ""] : [])];
    await claims.first(undefined, () => cli.succeeds(args, { cwd: byName ? undefined : this.#project.dir }));
    await claims.first("it is gone", async () => {
      const { resource } = deployers[after.deployer];
      const left = await cluster.find(resource, ref);
      demand(
        "the function, when the command ends",
        "gone",
        left && !left.metadata.deletionTimestamp ? "there" : "gone",
      );
      // The garbage collector takes a moment.
      const owned = { knative: [], raw: [coreServices], keda: [coreServices, httpScaledObjects] }[after.deployer];
      for (const kind of [resource, ...owned] as Resource[]) await cluster.gone(kind, ref);
      if (!this.#possible(after).settings.subscription) return;
      await cluster.untilList(triggers, "its Triggers go", (left) => left.length === 0, { namespace: ref.namespace });
    });
    if (after.routes.some(isRemote)) await claims.also("its builds are gone", () => this.#checkNoBuilds(ref));
    if (this.#history.checkout) await checkNoFunction(this.#fixtures, claims, ref);
    return claims.obstacle ? "unknown" : "after";
  }

  async #checkNoBuilds({ name, namespace }: ObjectRef): Promise<void> {
    const where = { namespace, labelSelector: `${FUNCTION_NAME_LABEL}=${name}` };
    const isGone = (left: KubeObject[]): boolean => left.every(({ metadata }) => metadata.deletionTimestamp);
    for (const kind of [pipelineRuns, pipelines, volumeClaims] as Resource[])
      await this.#fixtures.cluster.untilList(kind, `every ${kind.kind} of the function go`, isGone, where);
  }

  async #operate(operation: Operation, claims: Claims, after: State): Promise<Reached> {
    await claims.first(undefined, () => this.#management.perform(operation, this.#possible(after)));
    await this.#judge(claims, this.#possible(after), []);
    return claims.obstacle ? "unknown" : "after";
  }

  async #judge(claims: Claims, state: State, changed: SettingName[]): Promise<void> {
    if (!state.operator) return this.#oracles.hold(claims, state, changed);
    await this.#management.settle(claims, state, this.#byHand);
    const further = (seen: () => Observed): Promise<void> => this.#management.checkOutcome(claims, state, seen);
    await this.#oracles.hold(claims, state, changed, further);
  }

  #prepare(step: Deploy, before: State): Promise<Command> {
    const possible = { ...step, set: this.#supported(step.set ?? {}) };
    return prepare(this.#stage, possible, this.#possible(before), this.#possible(requested(before, step)));
  }

  /** Without the settings that this CLI does not have. */
  #possible(state: State): State {
    return { ...state, settings: this.#supported(state.settings) };
  }

  #supported<T extends object>(some: T): T {
    const has = (name: SettingName): boolean =>
      !settings[name].needs || this.#fixtures.environment.has(settings[name].needs);
    return pickBy(some, (_, name) => has(name as SettingName)) as T;
  }

  /** Resolves with a function that puts func.yaml back, and says whether the cluster is still as it was. */
  async #checkpoint(): Promise<() => Promise<boolean>> {
    const versions = async (): Promise<object[]> => {
      const all = await Promise.all((await this.#project.refs()).map((ref) => versionsOf(this.#fixtures, ref)));
      return all.flatMap(Object.entries);
    };
    const [funcYaml, before] = [await this.#fixtures.cli.funcYaml(this.#project.dir), await versions()];
    return async () => {
      await this.#project.save(funcYaml);
      return isEqual(await versions(), before);
    };
  }
}
