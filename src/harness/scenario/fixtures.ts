import { shippedMiddleware } from "../../contract/runtimes.ts";
import type { Mode } from "../daemon/scheduler.ts";
import type { Feature } from "../subjects/features.ts";
import { Cli } from "./cli.ts";
import { Cluster } from "./cluster.ts";
import { Functions } from "./functions.ts";
import { Git } from "./git.ts";
import { Operators } from "./operators.ts";
import { Registry } from "./registry.ts";
import type { Session } from "./session.ts";
import { Timeline } from "./timeline.ts";
import { Workloads } from "./workloads.ts";

/** What a scenario's body is given. All that it makes through these is removed afterwards. */
export interface Fixtures {
  /** The scenario's own. */
  namespace: string;
  cluster: Cluster;
  registry: Registry;
  git: Git;
  cli: Cli;
  functions: Functions;
  workloads: Workloads;
  operators: Operators;
  timeline: Timeline;
  middleware: {
    /** An older faas-js-runtime that the package ships. */
    previous: string;
    /** What the operator's CLI calls the latest. */
    latest: string;
    /** What the CLI under test calls the latest. */
    cliLatest: string;
    /** Sets a CLI to `previous`. Needs `cli:older-middleware` or `operator:older-middleware`. */
    previousEnv: Record<string, string>;
  };
  environment: {
    images: { node: string; tools: string };
    /** How many times longer than usual things may take. */
    patience: number;
    /** For a check that adds to a scenario. One that the scenario is about belongs in `needs`. */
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

export function createFixtures(session: Session, mode: Mode): Fixtures {
  const { environment, subjects, patience, settings } = session.run;
  const cluster = new Cluster(session);
  const parts = {
    cluster,
    registry: new Registry(session, cluster),
    git: new Git(session, cluster),
    workloads: new Workloads(session, cluster),
  };
  const features: Feature[] = [...environment.features, ...subjects.features.present];
  return {
    ...parts,
    namespace: session.namespace,
    cli: new Cli(session),
    functions: new Functions(session, parts),
    operators: new Operators(session, mode),
    timeline: new Timeline(session),
    middleware: {
      previous: shippedMiddleware.previous,
      latest: subjects.latestMiddleware.operator,
      cliLatest: subjects.latestMiddleware.cli,
      previousEnv: subjects.olderMiddlewareEnv,
    },
    environment: { images: environment.images, patience, settings, has: (feature) => features.includes(feature) },
    signal: session.signal,
    own: (resource) => session.owned.use(resource),
    plant: (credential) => {
      session.credentials.push(credential);
      return credential;
    },
  };
}
