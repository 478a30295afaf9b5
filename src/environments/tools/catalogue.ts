export const toolNames = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "crane", "kind"] as const;
export type ToolName = (typeof toolNames)[number];

/** In Go's spelling, as release files are named. */
export interface Platform {
  os: string;
  arch: string;
}

/** One file that a tool's makers publish. */
export interface Release {
  url: string;
  /** A hash that the makers published, or the address of their file of SHA-256 sums. */
  checksum: { sha512: string } | { sha256: string } | { url: string };
  /** Whether it is a .tar.gz that holds the tool, rather than the tool itself. */
  archive: boolean;
}

export interface Tool {
  /** Part of the cache's path, so that a new version is fetched anew. */
  series: string;
  conda: string;
  /** Undefined where the makers publish nothing. */
  release(platform: Platform): Release | undefined;
}

export type Catalogue = Record<ToolName, Tool>;

export function machinePlatform(): Platform {
  return { os: process.platform, arch: process.arch === "x64" ? "amd64" : process.arch };
}

const CONDA_KUBERNETES = "1.34.3";
const ENVTEST = "1.34.1";
// `crane pull` hangs in 0.21.6.
const CRANE = "0.21.3";
const KIND = "0.31.0";

// From envtest-releases.yaml in kubernetes-sigs/controller-tools.
const ENVTEST_SHA512: Record<string, string> = {
  "darwin-amd64":
    "d9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0",
  "darwin-arm64":
    "43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809",
  "linux-amd64":
    "c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd",
  "linux-arm64":
    "bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903",
};

export const catalogue: Catalogue = {
  etcd: { series: "3", conda: "etcd>=3.4.16,<4", release: envtest },
  "kube-apiserver": { series: "1.34", conda: `kubernetes-server=${CONDA_KUBERNETES}`, release: envtest },
  "kube-controller-manager": {
    series: "1.34",
    conda: `kubernetes-server=${CONDA_KUBERNETES}`,
    release: controllerManager,
  },
  kubectl: { series: "1.34", conda: `kubernetes-client=${CONDA_KUBERNETES}`, release: envtest },
  crane: { series: CRANE, conda: `crane=${CRANE}`, release: crane },
  kind: { series: KIND, conda: `kubernetes-kind=${KIND}`, release: kind },
};

function envtest({ os, arch }: Platform): Release | undefined {
  const sha512 = ENVTEST_SHA512[`${os}-${arch}`];
  const url = github(
    "kubernetes-sigs/controller-tools",
    `envtest-v${ENVTEST}`,
    `envtest-v${ENVTEST}-${os}-${arch}.tar.gz`,
  );
  return sha512 ? { url, checksum: { sha512 }, archive: true } : undefined;
}

// Kubernetes publishes its servers for Linux only.
function controllerManager({ os, arch }: Platform): Release | undefined {
  const url = `https://dl.k8s.io/release/v${ENVTEST}/bin/${os}/${arch}/kube-controller-manager`;
  return os === "linux" ? { url, checksum: { url: `${url}.sha256` }, archive: false } : undefined;
}

function crane({ os, arch }: Platform): Release | undefined {
  const system = { linux: "Linux", darwin: "Darwin" }[os];
  const machine = { amd64: "x86_64", arm64: "arm64" }[arch];
  if (!system || !machine) return undefined;
  const file = (name: string): string => github("google/go-containerregistry", `v${CRANE}`, name);
  const url = file(`go-containerregistry_${system}_${machine}.tar.gz`);
  return { url, checksum: { url: file("checksums.txt") }, archive: true };
}

function kind({ os, arch }: Platform): Release | undefined {
  if (!["linux", "darwin"].includes(os) || !["amd64", "arm64"].includes(arch)) return undefined;
  const url = github("kubernetes-sigs/kind", `v${KIND}`, `kind-${os}-${arch}`);
  return { url, checksum: { url: `${url}.sha256sum` }, archive: false };
}

function github(repository: string, tag: string, file: string): string {
  return `https://github.com/${repository}/releases/download/${tag}/${file}`;
}
