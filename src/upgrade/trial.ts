// Lives through an upgrade on one cluster. A CLI is each developer's own, so both orders share the operator's changes.

import { Failure } from "../contract/failure.ts";
import type { FunctionObject } from "../contract/function-api.ts";
import type { DaemonClient } from "../daemon/client.ts";
import type { Display } from "../report/display.ts";
import { learnLatestMiddleware } from "../run/latest-middleware.ts";
import { attempt, type Outcome } from "../scenario/engine/attempt.ts";
import { type Connection, connect, type RunContext } from "../scenario/engine/connection.ts";
import { define } from "../scenario/engine/definition.ts";
import type { FetchedChoice, Subjects } from "../subjects/subjects.ts";
import type { First, Stage } from "../verdict/upgrade-schema.ts";
import { refusedFields } from "./crd.ts";
import { FLEET, PLAIN, type Sort, SPARE } from "./fleet.ts";
import { pauseUpdates } from "./pause.ts";
import type { Place, Step } from "./steps.ts";
import { type Logbook, Traveller } from "./traveller.ts";

export interface Side {
  choice: FetchedChoice;
  subjects: Subjects;
}

export interface Route {
  base: Side;
  head: Side;
  changes: First[];
  /** The user's own, which are shown to both CRDs. */
  functions: FunctionObject[];
}

export interface Trial {
  steps: Step[];
  outcomes: Outcome[];
  /** The scenarios whose function today's pair could not deploy. */
  leftOut: string[];
  /** How far it got. */
  reached: Stage;
  /** For each of the user's Functions, the fields that only the new CRD refuses. */
  refused: string[][];
}

/** A function with its scenario, which lasts until it is closed. */
interface Seat {
  traveller: Traveller | undefined;
  close(error?: unknown): Promise<Outcome>;
}

const BOTH: First[] = ["cli", "operator"];
const MINUTES = 30;

export async function runTrial(run: RunContext, daemon: DaemonClient, route: Route, display: Display): Promise<Trial> {
  await using connection = connect(run, daemon);
  return await new Journey(connection, route, display).travel();
}

class Journey {
  readonly #connection: Connection;
  readonly #route: Route;
  readonly #display: Display;
  readonly #logbook: Logbook = { steps: [], leftOut: new Set(), refusedToday: new Set(), passes: 0 };
  readonly #seats: Seat[] = [];
  #reached: Stage = "today";
  #refused: string[][] = [];
  #pause: AsyncDisposable | undefined;

  constructor(connection: Connection, route: Route, display: Display) {
    this.#connection = connection;
    this.#route = route;
    this.#display = display;
  }

  async travel(): Promise<Trial> {
    // Each scenario says in its own result what ended it.
    const error = await this.#go().catch((thrown: unknown) => thrown);
    const outcomes = await Promise.all(this.#seats.map(({ close }) => close(error)));
    // An environment that has failed says so itself.
    await this.#resume().catch(() => {});
    const { steps, leftOut } = this.#logbook;
    return { steps, outcomes, leftOut: [...leftOut], reached: this.#reached, refused: this.#refused };
  }

  async #go(): Promise<void> {
    const { base, head, changes } = this.#route;
    const [newCli, newOperator] = BOTH.map((subject) => changes.includes(subject));
    const hasOrders = newCli && newOperator;
    // The functions of the order "operator first" meet today's CLI again, and so show what is wrong already.
    const [late, early, spares, retired] = await Promise.all([
      this.#open(hasOrders ? "operator-first" : "upgrade", FLEET),
      this.#open("cli-first", hasOrders ? FLEET : []),
      this.#open("upgrade", newOperator ? [SPARE] : []),
      this.#open("today", newOperator ? [SPARE] : []),
    ]);
    const at = (stage: Stage, first?: First): Place => ({ stage, orders: first && hasOrders ? [first] : BOTH });
    const today: Place = { stage: "today", orders: [] };
    // Builds take most of the time. Every sort of function is rebuilt today and at the end, and one of them on the way.
    const work = async (one: Traveller, cli: Side, place: Place, rebuildsAll = false): Promise<void> => {
      one.useCli(cli.subjects);
      await one.redeploy(place);
      if (rebuildsAll || one.sort === PLAIN) await one.outdate(place);
    };

    if (late.length === 0) return;
    await each(retired, (one) => one.settleIn());
    await this.#retire(retired, base, today);
    await this.#resume();
    await this.#phase("Deploying with today's pair", [
      each(late, (one) => one.settleIn().then(() => work(one, base, today, true))),
      each(early, (one) => one.settleIn().then(() => work(one, head, at("cli", "cli")))),
      each(spares, (one) => one.settleIn()),
    ]);
    if (changes.length === 0) return;

    if (newOperator) {
      await this.#replace("Restarting today's operator", base, [[[...late, ...spares], today], [early]]);
      const refusedToday = await this.#refusedFields();
      this.#reached = hasOrders ? "operator" : "both";
      await this.#replace("Replacing the operator, its CRD and its rights", head, [
        [late, at(this.#reached, "operator")],
        [early, at("both", "cli")],
        [spares, at(this.#reached)],
      ]);
      const refused = await this.#refusedFields();
      this.#refused = refused.map((fields, index) => fields.filter((field) => !refusedToday[index]?.includes(field)));
    }

    this.#reached = "both";
    await this.#phase("Deploying and rebuilding after the upgrade", [
      each(late, async (one) => {
        if (hasOrders) await work(one, base, at("operator", "operator"));
        // Both orders end in the same state, so most functions go there only once.
        await work(one, head, one.sort === PLAIN ? at("both", "operator") : at("both"), true);
      }),
      each(early, async (one) => (one.sort === PLAIN ? work(one, head, at("both", "cli")) : undefined)),
    ]);

    await Promise.all(this.#seats.map(({ traveller, close }) => traveller && early.includes(traveller) && close()));
    await this.#retire(spares, head, at("both"));
    this.#reached = "rollback";
    if (newOperator) await this.#replace("Putting today's operator back", base, [[late, at("rollback")]]);
    await this.#phase("Deploying and rebuilding after the rollback", [
      each(late, (one) => work(one, base, at("rollback"))),
    ]);
  }

  /**
   * Pauses updates for the whole cluster, and then deletes these Functions. Each change of the ConfigMap wakes the
   * operator for every Function, so it comes while there are few, and is undone later.
   */
  async #retire(spares: Traveller[], { subjects }: Side, place: Place): Promise<void> {
    if (spares.length > 0 && this.#route.base.subjects.features.present.includes("operator:auto-update")) {
      this.#pause = await pauseUpdates(this.#connection.kube, subjects);
      await each(spares, (one) => one.outdate(place, "pause"));
    }
    await each(spares, (one) => one.delete(place));
  }

  async #resume(): Promise<void> {
    await using _pause = this.#pause;
    this.#pause = undefined;
  }

  /** Replaces the operator under these functions. Nothing is claimed of those without a place. */
  async #replace(title: string, side: Side, groups: [Traveller[], Place?][]): Promise<void> {
    const { daemon, run } = this.#connection;
    const all = groups.flatMap(([travellers]) => travellers);
    const replace = async (): Promise<void> => {
      await each(all, (one) => one.awaitReplacement());
      await daemon.call("stopOperator");
      await this.#resume();
      await each(all, (one) => one.betweenOperators());
      const down = await daemon.call("switchTo", side.choice).then(
        () => undefined,
        (error) => (error instanceof Failure ? error : Promise.reject(error)),
      );
      if (!down && side.subjects.whyUnavailable["operator:latest-middleware"]) {
        side.subjects = await learnLatestMiddleware({ ...run, subjects: side.subjects }, daemon);
      }
      await Promise.all(
        groups.map(([some, place]) => each(some, (one) => one.meetOperator(side.subjects, place, down))),
      );
    };
    await this.#phase(title, [replace()]);
  }

  async #refusedFields(): Promise<string[][]> {
    const refused: string[][] = [];
    for (const object of this.#route.functions) refused.push(await refusedFields(this.#connection.kube, object));
    return refused;
  }

  async #phase(title: string, work: Promise<unknown>[]): Promise<void> {
    this.#display.step(title, "started");
    let state: "done" | "failed" = "failed";
    try {
      await Promise.all(work);
      state = "done";
    } finally {
      this.#display.step(title, state);
    }
  }

  async #open(suite: string, sorts: Sort[]): Promise<Traveller[]> {
    const seats = await Promise.all(sorts.map((sort) => this.#seat(suite, sort)));
    this.#seats.push(...seats);
    return seats.flatMap(({ traveller }) => traveller ?? []);
  }

  /** Each function has a scenario of its own, for a namespace, a record, and waits that heed only that function. */
  #seat(suite: string, sort: Sort): Promise<Seat> {
    const { name, title, needs } = sort;
    // The invariants are left out, as for the environment: they could not tell today's violations from new ones.
    const options = { title, level: "must", needs, minutes: MINUTES, judges: "environment" } as const;
    // All have to run at once, so none counts against the capacity.
    const definition = { ...define(suite, `${suite}-${name}`, options), weight: 0 };
    return new Promise((seated) => {
      const outcome = attempt(
        definition,
        (fixtures, run) =>
          new Promise((resolve, reject) => {
            const close = (error?: unknown): Promise<Outcome> => {
              if (error) reject(error);
              else resolve();
              return outcome;
            };
            seated({ traveller: new Traveller(sort, definition.id, fixtures, run, this.#logbook), close });
          }),
        this.#connection,
      );
      // It was skipped, or today's operator did not start.
      void outcome.then(() => seated({ traveller: undefined, close: () => outcome }));
    });
  }
}

function each(travellers: Traveller[], work: (one: Traveller) => Promise<void>): Promise<unknown> {
  return Promise.all(travellers.map(work));
}
