import PQueue from "p-queue";
import { type ApiProxy, expect, type Fixtures, type Published } from "../../src/harness/index.ts";
import { buildsEnded, expectOneBuildAtATime } from "./builds.ts";
import { endState, expectSameEnd } from "./end-state.ts";
import { apiProxy, kindOf } from "./proxied.ts";

/** One piece of work, ready to be done once. */
export interface Trial {
  subject: Published;
  /** Does the work, and waits for its end through any crash. */
  run(): Promise<unknown>;
  /** Kills whoever is writing. */
  crash(): Promise<unknown>;
  /** Starts a successor, which needs no proxy. Left out where `run` tries again by itself. */
  restart?(): Promise<unknown>;
}

/** Sets a trial up in an empty namespace, with a subject that writes through the proxy. */
export type Arrange = (namespace: string, proxy: ApiProxy) => Promise<Trial>;

const SIDE_BY_SIDE = 3;

/**
 * Records a clean run. Then, for each of its writes, does the same work in a new namespace with a crash just after
 * that write, and requires the clean run's end.
 */
export async function exploreCrashPoints(fixtures: Fixtures, arrange: Arrange): Promise<void> {
  const { cluster, timeline } = fixtures;
  const recorder = await apiProxy(fixtures);
  const clean = await arrange(await cluster.newNamespace("clean"), recorder);
  const before = recorder.writes.length;
  await clean.run();
  await buildsEnded(fixtures, clean.subject.namespace);
  await timeline.settled();
  const wanted = await endState(fixtures, clean.subject);
  const writes = recorder.writes.slice(before).map(kindOf);
  expect(writes, "the writes of a clean run").not.toEqual([]);
  timeline.step(`A clean run makes ${writes.length} writes: ${writes.join(", ")}`);

  const queue = new PQueue({ concurrency: SIDE_BY_SIDE });
  const crashes = await Promise.all(
    writes.map((_, at) => queue.add(() => crashAfter(fixtures, arrange, at + 1))),
  ).finally(() => queue.clear());
  await timeline.settled();
  for (const { subject, judge } of crashes) {
    await judge(async () => expectSameEnd(await endState(fixtures, subject), wanted));
  }
}

interface Crash {
  subject: Published;
  /** Runs a check, and adds the crash point to its failure. */
  judge(check: () => Promise<void>): Promise<void>;
}

async function crashAfter(fixtures: Fixtures, arrange: Arrange, count: number): Promise<Crash> {
  const proxy = await apiProxy(fixtures);
  const trial = await arrange(await fixtures.cluster.newNamespace(`w${count}`), proxy);
  const { subject } = trial;
  // How many status writes there are depends on timing, so a run may end before it gets to the last crash points.
  let last: string | undefined;
  let restarted: Promise<unknown> | undefined;
  const failedRestart = new Promise<never>((_, reject) => {
    proxy.afterWrites(count, (write) => {
      last = kindOf(write);
      fixtures.timeline.step(`Crash after write ${count} (${last}) in ${subject.namespace}`);
      const crashed = trial.crash();
      restarted = crashed.then(trial.restart);
      restarted.catch(reject);
      return crashed;
    });
  });
  const judge = (check: () => Promise<void>): Promise<void> =>
    check().catch((error: unknown) => {
      const shared = error === fixtures.signal.reason;
      if (error instanceof Error && last && !shared) error.message = `After a crash at "${last}": ${error.message}`;
      throw error;
    });

  await judge(async () => {
    await Promise.race([trial.run(), failedRestart]);
    await restarted;
    await buildsEnded(fixtures, subject.namespace);
  });
  return {
    subject,
    judge: (check) =>
      judge(async () => {
        expectOneBuildAtATime(fixtures, subject.namespace);
        await check();
      }),
  };
}
