// One function's way through an upgrade: each step, what is claimed after it, and the repair of what it broke.

import { mapValues, uniq } from "es-toolkit";
import semver from "semver";
import { Failure, type Owner } from "../contract/failure.ts";
import { intentOf } from "../contract/function-schemas.ts";
import { isHarmlessProbe } from "../contract/pipeline-rights.ts";
import { secrets } from "../kube/core.ts";
import { hasStatus } from "../kube/transport.ts";
import { DEVELOPER } from "../scenario/api/developer.ts";
import type { Fixtures } from "../scenario/api/fixtures.ts";
import type { RunContext } from "../scenario/engine/connection.ts";
import { FINAL_SECONDS, REACTION_SECONDS } from "../scenario/engine/rest.ts";
import type { Subjects } from "../subjects/subjects.ts";
import { firstLine } from "../util/text.ts";
import { droppedBy, refusedFields } from "./crd.ts";
import { PLAIN, type Sort, SPARE } from "./fleet.ts";
import { lossesBetween, possessionsOf } from "./possessions.ts";
import { Resident, type Sight } from "./resident.ts";
import { type Action, checkName, type Miss, type Place, type Step } from "./steps.ts";
import { HARMS } from "./wording.ts";

/** What all functions of a trial share. */
export interface Logbook {
  steps: Step[];
  /** The scenarios whose function today's pair could not deploy. */
  leftOut: Set<string>;
  /** The requests that were refused to today's operator, which explain no new failure. */
  refusedToday: Set<string>;
  /** How many passes of an operator have been seen to end well. */
  passes: number;
}

/** The state that a pass of the operator starts from. */
interface Start {
  sight: Sight;
  middleware: string | undefined;
  time: number;
}

const OUTDATED = "1.0.0";
const USABLE_TYPE = "kubernetes.io/dockerconfigjson";

export class Traveller {
  readonly sort: Sort;
  readonly #scenario: string;
  readonly #fixtures: Fixtures;
  readonly #run: RunContext;
  readonly #logbook: Logbook;
  /** A record that today's CRD has no place for is none that the user could miss. */
  readonly #fieldsToday: string[];
  /** Times in a Function are whole seconds. */
  readonly #since = Date.now() - 1000;
  #resident!: Resident;
  /** A function that the operator no longer manages waits for the next operator, since each step would time out. */
  #state: "absent" | "stuck" | "managed" = "absent";
  /** The registry Secret that today's CLI made. A CLI may leave one of another name alone. */
  #handedOver: string | undefined;
  #beforeReplacement: Start | undefined;

  /** `run` is this function's own, because each is deployed with the CLI that its developer has by then. */
  constructor(sort: Sort, scenario: string, fixtures: Fixtures, run: RunContext, logbook: Logbook) {
    this.sort = sort;
    this.#scenario = scenario;
    this.#fixtures = fixtures;
    this.#run = run;
    this.#fieldsToday = run.subjects.fields;
    this.#logbook = logbook;
  }

  useCli({ cli, baseEnv }: Subjects): void {
    this.#run.subjects = { ...this.#run.subjects, cli, baseEnv };
  }

  /** Deploys it with today's pair. */
  async settleIn(): Promise<void> {
    this.#resident = await Resident.publish(this.sort, this.#fixtures);
    const deployed = await this.#fixtures.check("today: first deploy", async () => {
      // Not yet outdated, since a CLI that makes the Function does not pause it.
      await this.#resident.deploy(this.#latest);
      if (this.sort === PLAIN) this.#handedOver = await this.#resident.registrySecret();
      const failure = await this.#failureOf(() => this.#resident.writeFunction(this.#handedOver));
      if (failure) throw new Failure(failure.message, { owner: "operator" });
    });
    if (!deployed) return void this.#logbook.leftOut.add(this.#scenario);
    this.#state = (await this.#conclusion()) ? "stuck" : "managed";
    if (this.#state !== "managed") return;
    // A pass that is still under way would write over the past.
    await this.#failureOf(() => this.#fixtures.timeline.settled(REACTION_SECONDS));
    await this.#failureOf(() => this.#resident.age());
  }

  async redeploy(place: Place): Promise<void> {
    if (this.#state !== "managed") return;
    const resident = this.#resident;
    if (this.#handedOver && this.#handedOver !== (await resident.registrySecret())) {
      await this.#failureOf(() => resident.touch(this.#handedOver));
      await this.#conclusion();
    }
    const step = this.#begin("redeploy", place);
    const [before, time] = [await resident.look(), Date.now()];
    const failure = await this.#failureOf(() => resident.deploy(this.#restingMiddleware));
    const after = await resident.look();
    const unchanged = after.image === before.image ? "func deploy succeeded, and left the old image." : undefined;
    const seen = failure?.message ?? unchanged;
    step.claims.deploys = seen ? { kind: "deploy", owner: "cli", seen } : null;
    this.#claimPossessions(step, before, after, "cli");
    if (!seen && !isDamaged(step)) {
      const start = { sight: { ...after, builds: before.builds }, middleware: this.#restingMiddleware, time };
      await this.#claimPass(step, start, await this.#failureOf(() => resident.touch()));
    }
    await this.#end(step);
  }

  /** Its middleware becomes outdated. With `pause`, the caller has turned updates off for the whole cluster. */
  async outdate(place: Place, action: "rebuild" | "pause" = "rebuild"): Promise<void> {
    if (this.#state !== "managed" || this.sort.paused) return;
    const step = this.#begin(action, place);
    const start = { sight: await this.#resident.look(), middleware: OUTDATED, time: Date.now() };
    const failure = await this.#failureOf(async () => {
      start.sight.image = await this.#resident.runMiddleware(OUTDATED);
      await this.#resident.touch();
    });
    await this.#claimPass(step, start, failure);
    await this.#end(step);
  }

  async delete(place: Place): Promise<void> {
    if (this.#state !== "managed") return;
    const step = this.#begin("delete", place);
    const resource = this.#fixtures.functions.get(this.sort.name);
    await resource.delete();
    const failure = await this.#failureOf(() => resource.gone({ silenceSeconds: FINAL_SECONDS }));
    step.claims.deleted = failure ? { kind: "delete", owner: "operator", seen: failure.message } : null;
    this.#state = "absent";
    await this.#report(step);
  }

  /** While the operator that is to go still runs. */
  async awaitReplacement(): Promise<void> {
    if (this.#state === "absent") return;
    const resident = this.#resident;
    const sight = await resident.look();
    this.#beforeReplacement = { sight, middleware: await this.#middlewareOf(sight), time: Date.now() };
    if (this.sort !== SPARE || this.#state !== "managed") return;
    this.#beforeReplacement.middleware = OUTDATED;
    // If no build comes, the step after the replacement says so.
    await this.#failureOf(async () => {
      const earlier = await resident.heldBuilds();
      await resident.holdBuilds();
      await resident.runMiddleware(OUTDATED);
      await resident.touch();
      await resident.buildIsHeld(earlier);
    });
  }

  /** While no operator runs, and the CRD is still the old one. */
  async betweenOperators(): Promise<void> {
    if (this.#state !== "absent") await this.#failureOf(() => this.#resident.touch());
  }

  /** Without a place, it only waits for the operator. `down` says why that has not started. */
  async meetOperator(subjects: Subjects, place: Place | undefined, down: Failure | undefined): Promise<void> {
    const { cli, baseEnv } = this.#run.subjects;
    this.#run.subjects = { ...subjects, cli, baseEnv };
    const start = this.#beforeReplacement;
    if (this.#state === "absent" || !start) return;
    if (this.sort === SPARE) await this.#resident.releaseBuilds();
    if (!place) return void (down ?? (await this.#conclusion()));

    const step = this.#begin(this.sort === SPARE ? "interrupt" : "replace", place);
    step.claims["the operator starts"] = down ? { kind: "down", owner: "operator", seen: down.message } : null;
    this.#state = down ? "stuck" : "managed";
    if (down) return this.#report(step);
    await this.#claimPass(step, start, undefined);
    if (start.sight.resource && !isDamaged(step)) {
      const what = (await refusedFields(this.#fixtures.cluster.kube, start.sight.resource)).join(", ");
      const seen = `The stored Function can no longer be applied, because of ${what}.`;
      step.claims["the CRD accepts it"] = what ? { kind: "refused", owner: "operator", what, seen } : null;
    }
    await this.#end(step);
  }

  get #latest(): string {
    return this.#run.subjects.latestMiddleware.operator;
  }

  get #restingMiddleware(): string {
    return this.sort.paused ? OUTDATED : this.#latest;
  }

  #begin(action: Action, place: Place): Step {
    const step: Step = { name: this.sort.name, scenario: this.#scenario, action, ...place, claims: {} };
    this.#fixtures.timeline.step(checkName(step));
    return step;
  }

  /** Waits for the operator's pass, unless it could not be caused, and claims all that should hold after it. */
  async #claimPass(step: Step, start: Start, obstacle: Failure | undefined): Promise<void> {
    const { sight: before, middleware = "" } = start;
    const { claims, stage, action } = step;
    const isNewOperator = action === "replace" || action === "interrupt";
    // What an operator does at its start may come after its first answer.
    const settled = (): Promise<void> => this.#fixtures.timeline.settled(REACTION_SECONDS);
    const failure =
      obstacle ?? (await this.#conclusion()) ?? (isNewOperator ? await this.#failureOf(settled) : undefined);
    const after = await this.#resident.look();
    // With the old operator, what is new can only come from what the CLI has left for it.
    const owner = stage === "cli" ? "pair" : "operator";
    this.#claimPossessions(step, before, after, owner);
    const refused = await this.#newlyRefused(start.time, stage === "today");
    if (isDamaged(step)) return;

    const isPaused = action === "pause" || (before.resource && intentOf(before.resource).autoUpdate === false);
    const isOlder = semver.lt(semver.coerce(middleware) ?? "0.0.0", semver.coerce(this.#latest) ?? "0.0.0");
    const explained = async (kind: "rebuild" | "ready"): Promise<Miss | null> =>
      failure ? await this.#explain({ kind, owner, seen: failure.message }, failure, refused) : null;
    if (isOlder && !isPaused) {
      const now = await this.#middlewareOf(after);
      const seen = `The operator has finished, and the image has the middleware ${now ?? "none"}.`;
      claims.rebuilt = (await explained("rebuild")) ?? (now === this.#latest ? null : { kind: "rebuild", owner, seen });
    } else {
      claims.ready = await explained("ready");
    }
    if (isPaused || middleware === this.#latest) {
      const what = isPaused
        ? `whose updates are paused${action === "pause" ? " in the ConfigMap" : ""}`
        : "that is up to date";
      const isRebuilt = after.builds > before.builds || after.image !== before.image;
      claims["left alone"] = isRebuilt
        ? { kind: "needless", owner, what, seen: "It was built or deployed anew." }
        : null;
    }
    const silence = await this.#failureOf(() => this.#resident.answers());
    claims.serves = silence ? { kind: "serves", owner: "pair", seen: silence.message } : null;
  }

  #claimPossessions(step: Step, before: Sight, after: Sight, owner: Owner): void {
    // Only the past counts, since an operator's next pass may overwrite an entry that it has just made, by chance.
    const held = [...possessionsOf(before, this.#since)].filter(
      ([, { kind, what }]) => kind !== "history" || this.#fieldsToday.includes(what),
    );
    const losses = lossesBetween(new Map(held), possessionsOf(after, Infinity));
    const claims = mapValues(losses, (loss): Miss | null => {
      const [dropped] = loss?.what?.startsWith("spec.") ? droppedBy(this.#run.subjects, [loss.what]) : [];
      return loss && { ...loss, owner, ...(dropped && { kind: "dropped", what: dropped, owner: "operator" }) };
    });
    for (const [claim, miss] of Object.entries(claims)) step.claims[claim] ??= miss;
    // A CRD that drops the source also turns a directory into the default.
    if (Object.values(claims).some((miss) => miss?.kind === "dropped") && claims.dir?.kind === "field")
      delete step.claims.dir;
  }

  /** Gives a failure its cause, where that is the registry Secret or a right. */
  async #explain(miss: Miss, failure: Failure, refused: string[]): Promise<Miss> {
    const name = await this.#resident.registrySecret();
    const { type = USABLE_TYPE } = (name && (await this.#fixtures.cluster.find(secrets, name))) || {};
    // The quote is the operator's own condition. If that is about something else, the format is not to blame.
    if (type !== USABLE_TYPE && /secret/i.test(failure.details.quote ?? ""))
      return { ...miss, kind: "secret-format", owner: "cli", what: type };
    return refused.length > 0 ? { ...miss, kind: "right", owner: "operator", what: refused.join(", ") } : miss;
  }

  async #newlyRefused(since: number, isToday: boolean): Promise<string[]> {
    const { refusedToday } = this.#logbook;
    const refused = (await this.#fixtures.timeline.apiRequests({ status: 403 }))
      .filter(
        (request) => request.time >= since && !request.user.endsWith(`:${DEVELOPER}`) && !isHarmlessProbe(request),
      )
      // A log is read once a build has failed, so its refusal is never the cause.
      .filter(({ resource }) => resource !== "pods/log")
      .map(({ verb, resource }) => `${verb} ${resource}`);
    if (isToday) for (const request of refused) refusedToday.add(request);
    return uniq(refused.filter((request) => isToday || !refusedToday.has(request))).sort();
  }

  /** Reports the step, and undoes what it broke, so that the next one shows its own faults. */
  async #end(step: Step): Promise<void> {
    await this.#report(step);
    const { ready, rebuilt } = step.claims;
    if (isDamaged(step) || rebuilt || ready?.kind === "secret-format") {
      this.#state = (await this.#failureOf(() => this.#repair())) ? "stuck" : "managed";
    } else if (ready) this.#state = "stuck";
    const pausedAgain = async (): Promise<void> => {
      const { resource, image } = await this.#resident.look();
      const isPaused = resource && intentOf(resource).autoUpdate === false;
      if (isPaused && (await this.#resident.middlewareOf(image)) !== OUTDATED)
        await this.#resident.runMiddleware(OUTDATED);
    };
    // One that is rebuilt as soon as it is outdated would be in the middle of that at the next step.
    if (this.sort.paused && isDamaged(step)) await this.#failureOf(pausedAgain);
  }

  async #repair(): Promise<void> {
    const resident = this.#resident;
    this.#fixtures.timeline.step("Repair it by hand");
    await resident.putSecrets();
    const sight = await resident.look();
    if (!sight.workload) await resident.deploy(this.#restingMiddleware);
    else if (!this.sort.paused && (await this.#middlewareOf(sight)) !== this.#latest)
      await resident.runMiddleware(this.#latest);
    await resident.writeFunction();
    await resident.concluded();
  }

  async #report(step: Step): Promise<void> {
    const { check } = this.#fixtures;
    const misses = Object.entries(step.claims).flatMap(([claim, miss]) => (miss ? { claim, ...miss } : []));
    if (misses.length === 0) await check(checkName(step), () => {});
    for (const { claim, kind, owner, seen } of misses) {
      await check(checkName(step, claim), { harm: HARMS[kind] }, () => {
        throw new Failure(seen, { owner, cause: firstLine(seen) });
      });
    }
    this.#logbook.steps.push(step);
  }

  async #conclusion(): Promise<Failure | undefined> {
    for (;;) {
      const { passes } = this.#logbook;
      const failure = await this.#failureOf(() => this.#resident.concluded());
      if (!failure) this.#logbook.passes++;
      // An operator that says nothing of this function while it finishes others may only have it in its queue.
      if (!failure || failure.details.quote || this.#logbook.passes === passes) return failure;
    }
  }

  async #middlewareOf({ image }: Sight): Promise<string | undefined> {
    let middleware: string | undefined;
    await this.#failureOf(async () => {
      middleware = await this.#resident.middlewareOf(image);
    });
    return middleware;
  }

  /** What a subject is to blame for. Anything else ends the trial. */
  async #failureOf(work: () => Promise<void>): Promise<Failure | undefined> {
    try {
      return void (await work());
    } catch (error) {
      this.#fixtures.signal.throwIfAborted();
      if (hasStatus(error, 400, 404, 422)) return new Failure(error.message, { quote: error.message });
      if (error instanceof Failure) return error;
      throw error;
    }
  }
}

/** Whether it has lost what the operator needs, so that whatever the operator then does follows from that. */
function isDamaged({ claims }: Step): boolean {
  return Object.values(claims).some((miss) => miss && ["field", "dropped", "secret", "object"].includes(miss.kind));
}
