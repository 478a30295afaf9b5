// What the harness has to know of a language. Another is one more entry here, and a folder in fixtures/functions.

export interface Runtime {
  /** As func.yaml and `create --language` spell it. */
  name: string;
  /** The file that holds the handler, in upstream's template and in ours. */
  handlerFile: string;
  /** How long a build on this machine may be silent. */
  buildSeconds: number;
  /** A version of its middleware that an earlier func really used. The folder's `outdated` pins it. */
  previousMiddleware: string;
  /** Node has none: the harness runs on it, and ships its middleware. */
  toolchain?: Toolchain;
}

/** The programs of this machine that build a function, for a CLI and for embedded's builders alike. */
export interface Toolchain {
  /** As the user's PATH has it. */
  program: string;
  /** As builds call it, and as it is named in the `bin` of its root. */
  command: string;
  /** Given these and the names of settings, it prints each one's value on a line. `scratch` is for the run's own use. */
  printsSettings(folder: string, scratch: string): string[];
  /** The setting that names its root. */
  rootVariable: string;
  /** The user's settings that it needs, to reach its packages. */
  variables: string[];
  /** Variables that name its caches. These are kept between runs, apart from the user's own. */
  caches: string[];
  env: Record<string, string>;
  /** Makes it compile for a cluster's nodes. Without it, nothing is compiled, and an image needs a base with the program. */
  compilesFor?(architecture: string): Record<string, string>;
  /** That base, as func's host builder chooses it by the program's version, such as 3.12. */
  baseImage?(version: string): string;
  /** A line that it prints when this machine, and not the function, is why a build fails. No CLI's own error fits it. */
  machineFault: RegExp;
  /** For the folder's `builders/buildpack.sh`. */
  buildpack: {
    /** The files that call for it, all together. */
    files: string[];
    /** The buildpacks' own variables that it obeys. */
    variables: string[];
    isInTinyBuilder: boolean;
  };
  /** The image that the folder's `builders/s2i` stands in for. */
  s2iImage: string;
}

/** The versions of faas-js-runtime that the package ships, for images and builds that need no npm registry. */
export const shippedMiddleware = { previous: "2.4.0", latest: "3.0.2" };

export type RuntimeName = "node" | "go" | "python";

export const runtimes: Record<RuntimeName, Runtime> = {
  node: { name: "node", handlerFile: "index.js", buildSeconds: 60, previousMiddleware: shippedMiddleware.previous },
  go: {
    name: "go",
    handlerFile: "function.go",
    // With empty caches, the standard library is compiled for three platforms.
    buildSeconds: 300,
    previousMiddleware: "v0.20.0",
    toolchain: {
      program: "go",
      command: "go",
      printsSettings: () => ["env"],
      rootVariable: "GOROOT",
      variables: ["GOROOT", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GOTOOLCHAIN", "SSL_CERT_FILE"],
      caches: ["GOCACHE", "GOMODCACHE", "GOPATH"],
      // Go would make its module cache read-only, so that nobody could simply delete ours. Without cgo, every builder
      // uses the same compiled libraries as upstream's host builder.
      env: { GOFLAGS: "-modcacherw", CGO_ENABLED: "0" },
      compilesFor: (architecture) => ({ GOOS: "linux", GOARCH: architecture }),
      machineFault:
        /(^go: |@v\d).*(dial tcp|proxyconnect|x509: |i\/o timeout|: (40[137]|429|5\d\d) [A-Z])|lookup disabled by GOPROXY|requires go >= /,
      buildpack: { files: ["go.mod"], variables: ["BP_GO_WORKDIR"], isInTinyBuilder: true },
      s2iImage: "registry.access.redhat.com/ubi8/go-toolset",
    },
  },
  python: {
    name: "python",
    handlerFile: "function/func.py",
    buildSeconds: 180,
    previousMiddleware: "0.7.0",
    toolchain: {
      program: "python3",
      command: "python",
      printsSettings: (folder, scratch) => [`${folder}/toolchain.py`, scratch],
      rootVariable: "FUNC_CONFORMANCE_PYTHON_ROOT",
      variables: [
        ...["FUNC_CONFORMANCE_PYTHON_ROOT", "FUNC_CONFORMANCE_PIP_PYTHON", "SSL_CERT_FILE"],
        ...["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_NO_INDEX", "PIP_TRUSTED_HOST"],
        ...["PIP_PROXY", "PIP_CERT", "PIP_CLIENT_CERT", "PIP_TIMEOUT", "PIP_DEFAULT_TIMEOUT"],
      ],
      caches: ["PIP_CACHE_DIR"],
      // Unless it is quiet, pip prints speeds and sizes that differ in each build.
      env: { PIP_QUIET: "1", PIP_DISABLE_PIP_VERSION_CHECK: "1", PIP_NO_INPUT: "1", PIP_COMPILE: "0" },
      baseImage: (version) => `docker.io/library/python:${version}-slim`,
      // pip says the same of an index that it cannot reach as of a package that does not exist.
      machineFault: /\(from versions: none\)|HTTP error (40[137]|429|5\d\d)|Read timed out|requires a different Python/,
      buildpack: { files: ["pyproject.toml", "Procfile"], variables: [], isInTinyBuilder: false },
      s2iImage: "registry.access.redhat.com/ubi8/python-311",
    },
  },
};

export const runtimeNames = Object.keys(runtimes) as RuntimeName[];

/** What a scenario's functions are written in, unless a run or the scenario says otherwise. */
export const USUAL_RUNTIME = "node" satisfies RuntimeName;

/** Upstream's only builder that needs no container engine, and the only runtime for which that needs no base image. */
export const USUAL_LOCAL_BUILD = { runtime: "go", builder: "host" } as const;

/** Each runtime that has a toolchain, with it. */
export const toolchains: [RuntimeName, Toolchain][] = runtimeNames.flatMap((name) => {
  const { toolchain } = runtimes[name];
  return toolchain ? [[name, toolchain]] : [];
});

/** The id under which a scenario is repeated for a runtime. */
export const repeatedId = (id: string, runtime: RuntimeName): string => `${id}-${runtime}`;

/** The id of the scenario that it repeats, or else its own. */
export function originalId(id: string): string {
  const suffix = runtimeNames.map((runtime) => repeatedId("", runtime)).find((each) => id.endsWith(each));
  return suffix ? id.slice(0, -suffix.length) : id;
}

/** The script on a run's PATH that runs a command with a toolchain's settings and caches. */
export const launcherOf = (runtime: RuntimeName): string => `with-${runtime}-toolchain`;
