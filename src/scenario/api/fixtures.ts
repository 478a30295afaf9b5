import { pick } from "es-toolkit";
import { type Runtime, type RuntimeName, runtimes, shippedMiddleware } from "../../contract/runtimes.ts";
import type { Mode } from "../../daemon/scheduler.ts";
import type { Feature } from "../../subjects/features.ts";
import type { Checks } from "../engine/checks.ts";
import type { Session } from "../engine/session.ts";
import { type Check, createCheck } from "./check.ts";
import { Cli } from "./cli.ts";
import { Cluster } from "./cluster.ts";
import { ContainerEngine } from "./container-engine.ts";
import { Functions } from "./functions.ts";
import { Git } from "./git.ts";
import { Operators } from "./operators.ts";
import { Registry } from "./registry.ts";
import { functionSource, type SourceOptions } from "./sources.ts";
import { TimelineFixture } from "./timeline-fixture.ts";
import { Workloads } from "./workloads.ts";

/** What a scenario's body is given. All that it makes through these is removed afterwards. */
export interface Fixtures {
  /** The scenario's own. */
  namespace: string;
  check: Check;
  cluster: Cluster;
  registry: Registry;
  git: Git;
  cli: Cli;
  engine: ContainerEngine;
  functions: Functions;
  workloads: Workloads;
  operators: Operators;
  timeline: TimelineFixture;
  /** The language that the CLI under test can build on this machine. Needs `cli:build`. */
  runtime: Pick<Runtime, "name" | "handlerFile" | "buildSeconds"> & {
    name: RuntimeName;
    /** What `build` and `deploy` need in order to build it here. */
    flags: string[];
    source(options?: SourceOptions): Record<string, string>;
  };
  middleware: {
    /** An older middleware of the scenario's runtime. */
    previous: string;
    /** What the operator's CLI calls the latest. */
    latest: string;
    /** What the CLI under test calls the latest. */
    cliLatest: string;
    /** What the usual function may run after a rebuild: the latest, or what its package.json asks for. */
    rebuilt: string[];
    /** Sets a CLI to `previous`. Needs `cli:older-middleware` or `operator:older-middleware`. */
    previousEnv: Record<string, string>;
  };
  environment: {
    /** The operator drives the same CLI as the developer. */
    hasOneCli: boolean;
    images: { node: string; tools: string };
    /** How many times longer than usual things may take. */
    patience: number;
    /** For choosing a way to set things up. A check that depends on a feature says so in its `needs`. */
    has(feature: Feature): boolean;
    /** The user's FUNC_CONFORMANCE_* variables, without that prefix. */
    settings: Record<string, string>;
  };
  /** Aborted when the scenario cannot go on or has ended. */
  signal: AbortSignal;
  /** Disposes of something when the scenario ends. */
  own<T extends AsyncDisposable | Disposable>(resource: T): T;
  /** Declares a credential that the scenario made up, so that it is searched for and redacted like the others. */
  plant(credential: string): string;
}

export function createFixtures(session: Session, mode: Mode, checks: Checks): Fixtures {
  const { environment, subjects, patience, settings } = session.run;
  const { runtime, flags } = subjects.localBuild;
  const { operator: latest, cli: cliLatest } = subjects.latestMiddleware;
  const cluster = new Cluster(session);
  const parts = {
    cluster,
    registry: new Registry(session, cluster),
    git: new Git(session, cluster),
    workloads: new Workloads(session, cluster),
  };
  const functions = new Functions(session, parts);
  const features: Feature[] = [...environment.features, ...subjects.features.present];
  return {
    ...parts,
    namespace: session.namespace,
    check: createCheck(checks),
    cli: new Cli(session),
    engine: new ContainerEngine(session, parts.registry),
    functions,
    operators: new Operators(session, mode),
    timeline: new TimelineFixture(session),
    runtime: {
      ...pick(runtimes[runtime], ["handlerFile", "buildSeconds"]),
      name: runtime,
      flags,
      source: (options) => functionSource({ ...options, runtime }),
    },
    middleware: {
      previous: runtimes[functions.runtime.name].previousMiddleware,
      latest,
      cliLatest,
      rebuilt: [...new Set([latest, runtimes[functions.runtime.name].toolchain ? latest : shippedMiddleware.latest])],
      previousEnv: subjects.olderMiddlewareEnv,
    },
    environment: {
      hasOneCli:
        subjects.cli.name === subjects.operatorCli.name && subjects.cli.version === subjects.operatorCli.version,
      images: environment.images,
      patience,
      settings,
      has: (feature) => features.includes(feature),
    },
    signal: session.signal,
    own: (resource) => session.owned.use(resource),
    plant: (credential) => {
      session.names.credential(credential, "planted");
      return credential;
    },
  };
}
