/** Every account has a user name of its own, so a name in a log identifies one password. */
export interface Account {
  username: string;
  password: string;
}

/** Names a registry project or a git repository. */
export interface Owned {
  /** Unique in the environment: lower-case letters, digits and hyphens. */
  name: string;
  /** The namespace of the scenario that it belongs to. */
  scope: string;
}

export interface ProjectOptions extends Owned {
  anonymousPull?: boolean;
  /** Needs `env:registry-hosts`. Serves the project on a host of its own, and records every request to that host. */
  ownHost?: {
    challenge?: "basic" | "bearer";
    /** HTTPS with a certificate that nobody trusts unless they are given `ca`. */
    tls?: boolean;
    /** Sends downloads of blobs on to another host, whose requests are recorded as `redirected`. */
    redirectBlobs?: boolean;
  };
}

/** A path in the registry that has its own accounts. */
export interface Project {
  host: string;
  /** Image names start with this and a slash. */
  prefix: string;
  /** May push and pull. */
  account: Account;
  /** For the harness itself. It may push and pull, and is neither recorded nor subject to faults. */
  unrecorded: Account;
  /** A path above `prefix`, if that account holds for all below it. */
  root?: string;
  ca?: string;
}

export interface RegistryService {
  createProject(options: ProjectOptions): Promise<Project>;
  addAccount(project: string, access: "push" | "pull"): Promise<Account>;
  revokeAccount(project: string, username: string): Promise<void>;
  /** Replaces the project's faults. Requests that were held go on. */
  setFaults(project: string, faults: Fault<RegistryRequest>[]): Promise<void>;
  removeProject(project: string): Promise<void>;
}

export interface RepositoryOptions extends Owned {
  public?: boolean;
  /** Needs `env:git-ssh`. */
  ssh?: boolean;
  /** The branch that HEAD names. `main` by default. */
  defaultBranch?: string;
}

export interface Repository {
  /** Works from the host and from pods. */
  url: string;
  account: Account;
  /** Accepted as the password of any user name. */
  token: string;
  /** Where the harness itself pushes: unrecorded, and with no faults. */
  push: { url: string; account?: Account };
  /** `locked` is another key for it, which has a passphrase. */
  ssh?: { url: string; privateKey: string; knownHosts: string; locked: { privateKey: string; passphrase: string } };
}

export interface GitService {
  createRepository(options: RepositoryOptions): Promise<Repository>;
  addAccount(repository: string): Promise<Account>;
  revokeAccount(repository: string, username: string): Promise<void>;
  /** Replaces the repository's faults. Requests that were held go on. */
  setFaults(repository: string, faults: Fault<GitRequest>[]): Promise<void>;
  removeRepository(repository: string): Promise<void>;
}

export interface Fault<Request> {
  /** Fields that a request must have. Only requests that passed authentication are considered. */
  match?: Partial<Request>;
  /** How many requests it affects. All, by default. */
  times?: number;
  effect:
    | { kind: "status"; status: number; message?: string }
    | { kind: "delay"; ms: number }
    /** Closes the connection part of the way through the transfer. */
    | { kind: "cut" }
    /** Answers only once the faults are replaced. */
    | { kind: "hold" }
    | { kind: "redirect"; origin: string };
}

interface Observed {
  /** Milliseconds since the epoch. */
  time: number;
  /** The namespace that it concerns, or "" for none. */
  scope: string;
}

/** Who asked. The password itself is never recorded. */
interface Presented {
  /** The issued account that was presented, valid or not; `token` or `ssh-key` for those; else `unknown`. */
  username?: string;
  auth: "accepted" | "refused" | "anonymous";
}

/** Recorded before the client has its answer. A held request is recorded on arrival, with status 0, and again later. */
export interface RegistryRequest extends Observed, Presented {
  source: "registry";
  host: string;
  project?: string;
  repository?: string;
  action: "ping" | "token" | "push" | "pull" | "redirected";
  target?: "manifest" | "blob" | "tags";
  /** A tag or a digest. */
  reference?: string;
  /** Of what a push stored. */
  digest?: string;
  /** Told from the User-Agent: Knative's tag resolver, the node's container runtime, or anything else. */
  client: "resolver" | "runtime" | "other";
  method: string;
  status: number;
  fault?: string;
}

/** Recorded like a `RegistryRequest`. */
export interface GitRequest extends Observed, Presented {
  source: "git";
  repository: string;
  protocol: "http" | "ssh";
  /** `refs` lists references, and `fetch` transfers objects: one for each clone. */
  action: "refs" | "fetch" | "push";
  status: number;
  fault?: string;
}

/** A request that a ServiceAccount outside the platform's own namespaces made, from the audit log. */
export interface ApiRequest extends Observed {
  source: "api";
  user: string;
  verb: string;
  group: string;
  /** With any subresource, as in RBAC: `functions/status`. Empty for discovery. */
  resource: string;
  name?: string;
  status: number;
  /** What a write sent, unless that is a Secret or a token. */
  body?: unknown;
  /** Set where the scenario's proxy made up the answer. */
  fault?: string;
  /** A list or watch of a whole kind, as an informer makes it. Only the daemon sees this. */
  fillsCache?: boolean;
}

/** Output of a container, where the environment sees it. */
export interface ContainerLog extends Observed {
  source: "container";
  /** Such as `pod/step-build`. */
  container: string;
  text: string;
}

/** A line that the operator logged. */
export interface OperatorLog {
  source: "operator";
  time: number;
  text: string;
}

interface Call {
  time: number;
  by: "cli" | "operatorCli";
  /** Pairs a call with its exit. */
  pid: number;
  args: string[];
}

/** The start of a CLI, by the scenario or by an operator. */
export interface CliCall extends Call {
  source: "call";
  cwd?: string | undefined;
  /** The variables that the scenario added. */
  env?: Record<string, string | undefined> | undefined;
  /** Its standard input. */
  input?: string | undefined;
  /** What is typed on its terminal, each with the pattern of its question. */
  answers?: [question: string, typed: string][] | undefined;
}

export interface CliExit extends Call {
  source: "exit";
  code: number;
  /** Holds both streams where an operator reads them as one. */
  stdout: string;
  stderr: string;
  /** The names of the credentials in the output of a call by the scenario, also in what was too long to keep. */
  credentials?: string[] | undefined;
}

export type OperatorOutput = OperatorLog | CliCall | CliExit;

/** The real program could do what a subject asked, and its stand-in cannot. No subject is blamed for what follows. */
export interface Refusal extends Observed {
  source: "refusal";
  /** Such as `Tekton`. */
  standIn: string;
  /** Completes "It does not support ...". */
  what: string;
}

/** Something that a subject or the environment was seen to do. */
export type Observation = RegistryRequest | GitRequest | ApiRequest | ContainerLog | OperatorOutput | Refusal;
