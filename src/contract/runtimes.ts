// What the scenarios have to know of a language. Another is one more entry here, and a folder in fixtures/functions.

export interface Runtime {
  /** As func.yaml and `create --language` spell it. */
  name: string;
  /** The file that holds the handler, in upstream's template and in ours. */
  handlerFile: string;
  /** How long a build on this machine may be silent. */
  buildSeconds: number;
  /** What a CLI needs on this machine to build it. */
  toolchain?: {
    program: string;
    /** Given these and the names of settings, it prints each one's value on a line. */
    printsSettings: string[];
    /** The setting that names its own directory. */
    rootVariable: string;
    /** The user's settings that it needs, to reach its modules. */
    variables: string[];
    /** Variables that name its caches. These are kept between runs, apart from the user's own. */
    caches: string[];
    env: Record<string, string>;
  };
}

export const runtimes = {
  node: { name: "node", handlerFile: "index.js", buildSeconds: 60 },
  go: {
    name: "go",
    handlerFile: "function.go",
    // With empty caches, the standard library is compiled for three platforms.
    buildSeconds: 300,
    toolchain: {
      program: "go",
      printsSettings: ["env"],
      rootVariable: "GOROOT",
      variables: ["GOROOT", "GOPROXY", "GOSUMDB", "GONOSUMDB", "SSL_CERT_FILE"],
      caches: ["GOCACHE", "GOMODCACHE"],
      // Go would make its module cache read-only, so that nobody could simply delete ours.
      env: { GOFLAGS: "-modcacherw" },
    },
  },
} satisfies Record<string, Runtime>;

export type RuntimeName = keyof typeof runtimes;
export const runtimeNames = Object.keys(runtimes) as RuntimeName[];

/** The versions of faas-js-runtime that the package ships, for images and builds that need no npm registry. */
export const shippedMiddleware = { previous: "2.4.0", latest: "3.0.2" };
