import { EventEmitter, once } from "node:events";
import { cp, mkdtemp, readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { startProcess } from "../../src/process/group.ts";
import { readResults } from "../../src/report/store.ts";
import { messageOf } from "../../src/util/errors.ts";
import { packagePath } from "../../src/util/package-root.ts";
import type { ScenarioResult } from "../../src/verdict/schema.ts";
import { measureB } from "./bare.ts";
import { type Bench, keepEnvironment } from "./bench.ts";
import { type Figure, inB, median, seconds, unitFigure } from "./figures.ts";
import { requirePassed } from "./work.ts";

const SCENARIO = { id: "team-annotation-kept", file: "team.test.ts" };
/** Vitest says this below the verdict, after a pass and after a failure. */
const ROUND_ENDED = /(Waiting|Watching) for file changes/;
const ROUND_LIMIT_SECONDS = 300;

interface Watcher extends AsyncDisposable {
  roundEnded(): Promise<void>;
  failure(what: string): Error;
}

export async function measureWatch(bench: Bench): Promise<Figure[]> {
  const b = await measureB(bench);
  const project = await installExample(bench);
  const reportDir = await mkdtemp(join(bench.reports, "watch-"));
  const file = join(project, SCENARIO.file);
  const source = await readFile(file, "utf8");
  await using kept = await keepEnvironment(bench);
  const env = { ...bench.env, FUNC_CONFORMANCE_NAME: kept.name, FUNC_CONFORMANCE_REPORT_DIR: reportDir };
  await using vitest = startWatcher({ ...bench, dir: project, env });
  const resultOf = (mark: string): Promise<ScenarioResult> =>
    resultOfSave(reportDir, mark).catch((error) => Promise.reject(vitest.failure(messageOf(error))));
  // Nothing was saved for the first round, which also installs the subjects.
  await vitest.roundEnded();
  await resultOf("");

  const times = { whole: [] as number[], inside: [] as number[] };
  for (let round = 1; round <= bench.rounds; round++) {
    const mark = `Save ${round}: `;
    const saved = source.replace('title: "', `$&${mark}`);
    times.whole.push(await seconds(() => Promise.all([vitest.roundEnded(), writeFile(file, saved)])));
    times.inside.push((await resultOf(mark)).durationMs / 1000);
  }
  const inside = `${median(times.inside).toFixed(2)} s in ${SCENARIO.id}`;
  return [unitFigure(b), { what: "from a save to its result", ...inB(median(times.whole), b, inside), atMost: 1.5 }];
}

async function resultOfSave(reportDir: string, mark: string): Promise<ScenarioResult> {
  const results = await readResults(reportDir);
  requirePassed(results, [SCENARIO.id]);
  const result = results.scenarios.find(({ title }) => title.startsWith(mark));
  if (!result) throw new Error("the report is not of the scenario as it was last saved");
  return result;
}

/** The package is copied, because Vite would rewrite one that is only linked, which it does for no user. */
async function installExample({ dir }: Bench): Promise<string> {
  const project = await mkdtemp(join(dir, "watch-"));
  const installed = join(project, "node_modules", "func-conformance");
  await cp(packagePath("examples", "own-scenarios"), project, { recursive: true });
  for (const part of ["package.json", "dist", "fixtures", "src"])
    await cp(packagePath(part), join(installed, part), { recursive: true });
  await symlink(packagePath("node_modules"), join(installed, "node_modules"));
  await symlink(packagePath("node_modules", "vitest"), join(project, "node_modules", "vitest"));
  return project;
}

function startWatcher({ dir, env, signal }: Bench): Watcher {
  const rounds = new EventEmitter();
  let unread = "";
  const vitest = startProcess(process.execPath, [join(dir, "node_modules", "vitest", "vitest.mjs"), "--watch"], {
    cwd: dir,
    env,
    onOutput: (text) => {
      unread += text;
      if (!ROUND_ENDED.test(unread)) return;
      unread = "";
      rounds.emit("ended");
    },
  });
  const exited = new AbortController();
  void vitest.exited.then(() => exited.abort());
  const failure = (what: string): Error => new Error(`${what}\nVitest said:\n${vitest.tail().slice(-2000).trim()}`);
  return {
    failure,
    roundEnded: async () => {
      const limit = AbortSignal.timeout(ROUND_LIMIT_SECONDS * 1000);
      await once(rounds, "ended", { signal: AbortSignal.any([limit, exited.signal, signal ?? limit]) }).catch(() => {
        signal?.throwIfAborted();
        throw failure(limit.aborted ? `no result came in ${ROUND_LIMIT_SECONDS} s` : "vitest exited");
      });
    },
    [Symbol.asyncDispose]: async () => vitest[Symbol.asyncDispose](),
  };
}
