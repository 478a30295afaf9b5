import type { EnvironmentInfo, EnvironmentKind } from "../environments/environment.ts";
import type { GitService, Observation, OperatorOutput, RegistryService } from "../environments/services.ts";
import type { OperatorDirs } from "../subjects/operator-process.ts";
import type { FetchedChoice, Subjects } from "../subjects/subjects.ts";
import type { WireError } from "./rpc.ts";
import type { Mode, Size } from "./scheduler.ts";

export interface DaemonAddress {
  /** The path of a Unix socket. */
  socket: string;
}

/** What the command line tells a new daemon. */
export interface DaemonLaunch {
  kind: EnvironmentKind;
  name: string;
  /** Whether the environment stays when the command ends. */
  keep: boolean;
  /** A kept environment then runs no operator of its own. */
  operatorInstalled?: boolean | undefined;
}

export interface DaemonStatus {
  environment: EnvironmentInfo;
  /** The daemon's private directory. */
  dir: string;
  /** For a shell. Only an environment that is kept has them. */
  exports: Record<string, string>;
  failure?: string;
}

export type Notice =
  | { type: "progress"; title: string; state: "started" | "done" | "failed" }
  | { type: "happened"; scenario: string; observation: Observation }
  /** What the shared operator says or runs without naming a namespace may concern any scenario, or none. */
  | { type: "overheard"; scenario: string; output: OperatorOutput }
  /** The shared operator ended while this scenario depended on it. */
  | { type: "operator-down"; scenario: string; failure: WireError }
  /** No scenario can go on: the environment failed or the run was interrupted. */
  | { type: "aborted"; message: string };

/** What the daemon calls in other processes. */
export interface ClientApi {
  notify(notice: Notice): void;
  /** Shows the text to the user, and resolves when they go on. */
  pause(text: string): Promise<void>;
}

type Prefixed<Prefix extends string, Service> = { [M in keyof Service as `${Prefix}.${M & string}`]: Service[M] };

/** What the daemon does for other processes. A scenario is named by its first namespace. */
export interface DaemonApi extends Prefixed<"registry", RegistryService>, Prefixed<"git", GitService> {
  /** Resolves once the environment is up. */
  status(): Promise<DaemonStatus>;
  /** Installs the subjects of a run. They stay until they are released or this connection closes. */
  useSubjects(choice: FetchedChoice): Promise<Subjects>;
  /** For an upgrade: makes other subjects ready beside the run's, and installs nothing. */
  standBy(choice: FetchedChoice): Promise<Subjects>;
  /** Stops the shared operator under the scenarios that run. */
  stopOperator(): Promise<void>;
  /** Installs the operator of the run's subjects, or of those that stand by, and starts it. Functions stay. */
  switchTo(choice: FetchedChoice): Promise<void>;
  /** The daemon may notice a closed connection only after the next run has asked. */
  releaseSubjects(): Promise<void>;
  /** Waits for the scenario's turn, and creates its namespace. Resolves with the shared operator's directories. */
  begin(scenario: string, mode: Mode, size?: Size): Promise<Partial<OperatorDirs>>;
  addNamespace(scenario: string, namespace: string): Promise<void>;
  /** The scenario only watches from now on, so another may start beside it. */
  relax(scenario: string): Promise<void>;
  /** Asks the same of the run that has the subjects. */
  pause(text: string): Promise<void>;
  end(scenario: string): Promise<void>;
  /** Resolves once all that has happened so far has been sent. */
  flush(): Promise<void>;
  restartApiServer(): Promise<void>;
  /** Rights that the operator holds and has not used in this run. */
  unusedRights(): Promise<string[] | undefined>;
  /** Ends the current run's scenarios, if the caller is that run. */
  abort(message: string): Promise<void>;
  /** Removes the environment. */
  shutDown(): Promise<void>;
}
