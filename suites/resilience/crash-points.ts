import {
  type ApiProxy,
  expect,
  Failure,
  type Fixtures,
  knativeServices,
  type ProxiedCall,
  type Published,
} from "func-conformance";
import { buildsEnded } from "../shared/builds.ts";
import { type EndState, endState, expectSameEnd } from "./end-state.ts";
import { apiProxy, kindOf } from "./proxied.ts";

/** One piece of work, ready to be done once. */
export interface Trial {
  subject: Published;
  /** Does the work, and waits for its end through any crash. */
  run(): Promise<unknown>;
  /** Kills whoever is writing, if anyone is. */
  crash(): Promise<unknown>;
  /** Ends whoever is left once the work is done, in such a way that it can write its coverage. */
  stop?(): Promise<unknown>;
  /** Starts a successor, which needs no proxy. Left out where `run` tries again by itself. */
  restart?(): Promise<unknown>;
}

/** Sets a trial up in an empty namespace, with a subject that writes through the proxy. */
export type Arrange = (namespace: string, proxy: ApiProxy) => Promise<Trial>;

/** The usual size of a group of trials. Also the `weight` of a scenario that explores: each is a whole scenario's work. */
export const SIDE_BY_SIDE = 3;

/**
 * Records a clean run. Then, for each of its writes, does the same work in a new namespace with a crash just after
 * that write, and requires the clean run's end.
 */
export async function exploreCrashPoints(fixtures: Fixtures, arrange: Arrange): Promise<void> {
  const { cluster, timeline, check } = fixtures;
  const recorder = await apiProxy(fixtures);
  const clean = await arrange(await cluster.newNamespace("clean"), recorder);
  const before = recorder.writes.length;
  await clean.run();
  await buildsEnded(fixtures, clean.subject.namespace);
  await timeline.settled(1.5);
  const wanted = await endState(fixtures, clean.subject);
  const writes = recorder.writes.slice(before).map(kindOf);
  expect(writes, "the writes of a clean run").not.toEqual([]);
  timeline.step(`A clean run makes ${writes.length} writes: ${writes.join(", ")}`);

  // Status writes come and go with timing, so a point is the nth write of its kind, and not the nth of all.
  const points = writes.map((kind, at) => ({
    kind,
    nth: writes.slice(0, at + 1).filter((other) => other === kind).length,
  }));
  await retire(fixtures, clean);
  await check("a crash after any write changes nothing in the end", async () => {
    // In groups, because rest can only be seen for the whole scenario, and each trial holds processes until it is judged.
    let crashes = 0;
    while (points.length > 0) {
      // One that is left over joins a group, since alone it would take nearly as long as a whole one.
      const size = points.length % SIDE_BY_SIDE === 1 ? SIDE_BY_SIDE + 1 : SIDE_BY_SIDE;
      const judges = await Promise.all(points.splice(0, size).map((point) => crashAt(fixtures, arrange, point)));
      await timeline.settled(1.5);
      for (const judge of judges) if (await judge(wanted)) crashes++;
    }
    expect(crashes, "the trials that reached their crash point").toBeGreaterThan(0);
  });
}

async function retire({ cluster }: Fixtures, { stop, subject }: Trial): Promise<void> {
  await stop?.();
  await cluster.kube.delete(knativeServices, subject.workload.ref);
}

/** Runs one trial, and resolves with what judges its end once all is at rest, and says if it crashed. */
async function crashAt(
  fixtures: Fixtures,
  arrange: Arrange,
  { kind, nth }: { kind: string; nth: number },
): Promise<(wanted: EndState) => Promise<boolean>> {
  const { cluster, timeline, signal } = fixtures;
  const proxy = await apiProxy(fixtures);
  const trial = await arrange(await cluster.newNamespace("crash"), proxy);
  const { namespace } = trial.subject;

  let count = 0;
  let restarted: Promise<unknown> | undefined;
  const failedRestart = new Promise<never>((_, reject) => {
    const isPoint = (write: ProxiedCall): boolean => kindOf(write) === kind && ++count === nth;
    proxy.afterWrite(isPoint, () => {
      timeline.step(`Crash after ${kind} number ${nth} in ${namespace}`);
      const crashed = trial.crash();
      restarted = crashed.then(trial.restart);
      restarted.catch(reject);
      return crashed;
    });
  });
  const naming = (work: () => Promise<void>): Promise<void> =>
    work().catch((error: unknown) => {
      // Which point shows a defect first depends on timing, so it is no part of the signature.
      const isOwn = error instanceof Failure && error !== signal.reason;
      if (isOwn && restarted) error.message = `After a crash at "${kind}": ${error.message}`;
      throw error;
    });

  await naming(async () => {
    await Promise.race([trial.run(), failedRestart]);
    await restarted;
    await buildsEnded(fixtures, namespace);
  });
  return (wanted) =>
    naming(async () => {
      if (!restarted) timeline.step(`The run in ${namespace} made no ${kind} number ${nth}, and did not crash`);
      await restarted;
      expectSameEnd(await endState(fixtures, trial.subject), wanted);
      await retire(fixtures, trial);
    }).then(() => restarted !== undefined);
}
