import type { Manifest } from "../kube/manifests.ts";
import type { Env } from "../process/group.ts";
import type { GitService, Observation, Project, RegistryService } from "./services.ts";

export const environmentKinds = ["embedded", "kind", "existing"] as const;
export type EnvironmentKind = (typeof environmentKinds)[number];

interface Traits {
  /** Its nodes run any image. Otherwise an image's program is taken out of it, and runs on this machine. */
  runsImages: boolean;
  /** The cluster, the registry and the git server may be the user's own, and outlast the run. */
  isUsers: boolean;
  /** Nothing that a subject is asked to reach is beyond this machine. */
  isOffline: boolean;
}

/** What is known of an environment before it has started. */
export const environmentTraits: Record<EnvironmentKind, Traits> = {
  embedded: { runsImages: false, isUsers: false, isOffline: true },
  kind: { runsImages: true, isUsers: false, isOffline: false },
  existing: { runsImages: true, isUsers: true, isOffline: false },
};

/** On what a run creates in a cluster, with the environment's name as its value. */
export const OWNER_LABEL = "func-conformance.dev/environment";

/** What an environment may lack. Each text completes "needs ..." in the reason for a skip. */
export const environmentFeatures = {
  "env:garbage-collection": "a controller manager, which collects garbage and deletes namespaces",
  "env:audit-log": "the API server's audit log",
  "env:api-restart": "an API server that the run may restart",
  "env:cluster-admin": "a cluster whose CRDs and cluster-wide settings the run may change",
  "env:any-image": "a container runtime that can run any image, such as buildah",
  "env:builders": "buildah, an s2i builder image and a buildpacks builder, or stand-ins for them",
  "env:engine": "a container engine that shares this machine's loopback, which --env kind has with Docker on Linux",
  "env:deployments": "a cluster where the run may create Deployments and Services, and their controllers run",
  "env:keda": "KEDA with its HTTP add-on, or a stand-in for them",
  "env:eventing": "Knative Eventing with a default class of Broker, or a stand-in for it",
  "env:direct-url": "functions that any program on this machine reaches at their own URL",
  "env:registry-gateway": "a registry whose accounts, log and faults the run controls",
  "env:registry-hosts": "extra registry hosts that the whole cluster can reach",
  "env:git-gateway": "a git server whose accounts, log and faults the run controls",
  "env:git-ssh": "a git server that speaks SSH, and ssh on this machine",
} as const;
export type EnvironmentFeature = keyof typeof environmentFeatures;

/** How a container engine is reached. */
export interface EngineAccess {
  /** Its command. */
  file: string;
  /** For DOCKER_HOST. */
  host: string;
}

/** All that another process needs to use a running environment. Plain JSON. */
export interface EnvironmentInfo {
  kind: EnvironmentKind;
  name: string;
  features: EnvironmentFeature[];
  /** Why a feature is missing, where there is more to say than its description. */
  whyMissing: Partial<Record<EnvironmentFeature, string>>;
  /** By component, such as `kubernetes` and `tekton`. */
  versions: Record<string, string>;
  /** The parts that are not the real thing, such as `Tekton Pipelines`. */
  standIns: string[];
  /** A private kubeconfig with the harness's own rights. */
  kubeconfig: string;
  /** Directories with `kubectl` and the other tools, for PATH. */
  toolDirs: string[];
  /** Images that the cluster can pull without a Secret, and the harness with the client of any project. */
  images: {
    /** Has `node` and `sh`. Functions are built on it. */
    node: string;
    /** Also has `git`, `ssh` and `npm`. Operators and pipeline steps are built on it. */
    tools: string;
  };
  /** The CPU that the cluster's containers run on, in Go's spelling. */
  architecture: string;
  /** Where to connect, as `host:port`, when the host in a function's URL does not lead there by itself. */
  ingress?: string;
  /** Names and domains that lead to this machine, besides loopback. Subjects reach them without a proxy. */
  ownHosts?: string[];
  /** Present with `env:engine`. */
  engine?: EngineAccess;
  /** How many times longer than on embedded a wait may take. */
  patience: number;
  /** How many scenarios may run at once. */
  capacity: number;
  /** How many may, for as long as this machine has CPU time to spare. */
  idleCapacity?: number;
}

/** An image that holds one program of this machine, and nothing else. */
export interface ProgramImage {
  file: string;
  /** The program's names at the image's root. The first is the file, and the others are links to it. */
  names: [string, ...string[]];
  /** Pods that ask for one of these get the image, whatever the tag. */
  repositories: string[];
  /** Further variables for one container in this namespace. Paths in them are the machine's. */
  envIn?: ((namespace: string) => Record<string, string>) | undefined;
}

/** A running cluster with a registry and a git server. Disposal removes all that it made, and nothing else. */
export interface Environment extends AsyncDisposable {
  readonly info: EnvironmentInfo;
  readonly registry: RegistryService;
  /** A project that anyone may pull from, for the images of operators and pipeline steps. */
  readonly system: Project;
  readonly git: GitService;
  /** Resolves with the cause if a component dies. Never rejects. */
  readonly failure: Promise<Error>;
  /** Resolves once all that has happened so far has been passed to `observe`. */
  flush(): Promise<void>;
  /** Present with `env:api-restart`. */
  restartApiServer?(): Promise<void>;
  /** Present on embedded. From now on, the node has this image in place of the one that it was given before. */
  provideProgram?(image: ProgramImage | undefined): Promise<void>;
  /** Present on embedded. From now on, containers find the programs of this directory before the machine's others. */
  provideToolchains?(bin: string): Promise<void>;
  /** Present where operators run as pods. Makes an image available on every node, or says why it is not. */
  provideImage?(image: string, signal: AbortSignal): Promise<void>;
}

/** Runs a long step of set-up while the user is shown its title. */
export type Progress = <T>(title: string, step: () => Promise<T>) => Promise<T>;

export interface StartOptions {
  name: string;
  /** An empty private directory for the environment's files. The caller removes it. */
  dir: string;
  /** Kept between runs, and shared by runs at the same time. */
  cacheDir: string;
  /** The user's environment variables, which hold the FUNC_CONFORMANCE_* settings. */
  env: Env;
  /** CRDs that the caller will install. Embedded collects their garbage sooner when it knows them from the start. */
  crds?: Promise<Manifest[]>;
  progress: Progress;
  observe: (observation: Observation) => void;
  /** Aborts the start, which then removes what it has made. */
  signal: AbortSignal;
}

/** One line of `func-conformance doctor`. */
export interface Finding {
  subject: string;
  ok: boolean;
  /** What was found, or what is missing and how to get it. */
  detail: string;
}
