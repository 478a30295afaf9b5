import { Failure, type Fixtures, type RegistryProject, type Step, type TaskSpec } from "func-conformance";
import { outcomeOf, startRun, taskEnded } from "./pipelines.ts";

export interface Build {
  name: string;
  project: RegistryProject;
  /** The function's files. */
  source: Record<string, string>;
  /** The keys of the Secret that is the builder's DOCKER_CONFIG. The project's login as config.json by default. */
  login?: Record<string, string>;
  variables?: Record<string, string>;
  /** Whether to tell the builder that the registry is insecure. It is told so by default. */
  insecure?: boolean;
}

export interface Outcome {
  succeeded: boolean;
  /** By the digest that the builder gave. */
  image: string;
  log: string;
}

const WORK = "$(workspaces.work.path)";
const RESULT = "$(results.digest.path)";
const SCRIPTS = "/usr/libexec/s2i";
const NODE_BUILDER = "registry.access.redhat.com/ubi8/nodejs-20-minimal";

/** Builds with buildah and an s2i builder image, from a Dockerfile such as s2i generates. */
export function buildWithS2i(fixtures: Fixtures, build: Build): Promise<Outcome> {
  const variables = Object.entries(build.variables ?? {}).map(([name, value]) => `ENV ${name}="${value}"`);
  const dockerfile = [
    `FROM ${NODE_BUILDER}`,
    'LABEL "first"="one" \\\n      "second"="two words"',
    ...variables,
    ...["USER root", "COPY src /tmp/src", "RUN chown -R 1001:0 /tmp/src", "USER 1001"],
    ...[`RUN ${SCRIPTS}/assemble`, `CMD ${SCRIPTS}/run`],
  ].join("\n");
  const flags = `--storage-driver=vfs --tls-verify=${build.insecure === false}`;
  const image = imageOf(build);
  // There is no #! line, and `[[` needs the image's sh to be bash.
  const script = `[[ -d src ]]
    export DOCKER_CONFIG=$(workspaces.login.path)
    mkdir cache
    buildah bud ${flags} --layers -v "${WORK}/cache:/tmp/artifacts/:rw,z,U" -f Dockerfile -t ${image} .
    buildah push ${flags} --digestfile ${RESULT} ${image} docker://${image}`;
  const securityContext = { capabilities: { add: ["SETFCAP"] } };
  const step = { name: "build", image: "quay.io/buildah/stable:v1.31.0", workingDir: WORK, script, securityContext };
  return run(fixtures, build, { Dockerfile: dockerfile }, [step]);
}

/** Builds with the lifecycle of upstream's default builder. */
export function buildWithPack(fixtures: Fixtures, build: Build): Promise<Outcome> {
  const variables = { BP_IMAGE_LABELS: 'first=one second="two words"', ...build.variables };
  const files = Object.entries(variables).map(([name, value]) => [`platform/env/${name}`, value]);
  const bash = (name: string, script: string): Step => {
    return { name, image: "docker.io/library/bash:5.1", script: `#!/usr/bin/env bash\nset -e\n${script}` };
  };
  const places = { app: "src", layers: "layers", platform: "platform", report: "report.toml" };
  const create: Step = {
    name: "create",
    image: "ghcr.io/knative/builder-jammy-base:v2",
    command: ["/cnb/lifecycle/creator"],
    args: [...Object.entries(places).map(([flag, path]) => `-${flag}=${WORK}/${path}`), "-uid=1001", "-gid=0"],
    env: [
      { name: "CNB_PLATFORM_API", value: "0.10" },
      { name: "DOCKER_CONFIG", value: "$(workspaces.login.path)" },
      { name: "CNB_INSECURE_REGISTRIES", value: build.insecure === false ? "" : build.project.host },
    ],
    securityContext: { runAsUser: 1001, runAsGroup: 0 },
  };
  return run(fixtures, build, Object.fromEntries(files), [
    bash("prepare", `mkdir ${WORK}/layers\nchown -R 1001:0 ${WORK}`),
    { ...create, args: [...(create.args ?? []), imageOf(build)] },
    bash("digest", `grep -o 'sha256:[0-9a-f]*' ${WORK}/report.toml | tr -d '\\n' > ${RESULT}`),
  ]);
}

function imageOf({ project, name }: Build): string {
  return `${project.prefix}/${name}`;
}

async function run(fixtures: Fixtures, build: Build, more: Record<string, string>, steps: Step[]): Promise<Outcome> {
  const { cluster, environment } = fixtures;
  const { name, project, source, login = { "config.json": project.dockerConfig() } } = build;
  const files = [...Object.entries(source).map(([path, text]) => [`src/${path}`, text]), ...Object.entries(more)];
  // In base64, so that neither Tekton nor the kubelet finds anything in them to replace.
  const code = `const fs = require("fs");
    for (const [path, text] of JSON.parse(Buffer.from(process.argv[1], "base64url"))) {
      fs.mkdirSync(require("path").dirname(path), { recursive: true });
      fs.writeFileSync(path, text);
    }`;
  const command = ["node", "-e", code, Buffer.from(JSON.stringify(files)).toString("base64url")];
  const write = { name: "write", image: environment.images.node, workingDir: WORK, command };
  const task: TaskSpec = {
    results: [{ name: "digest" }],
    steps: [{ ...write, securityContext: { runAsUser: 0 } }, ...steps],
  };
  const secretName = await cluster.putSecret(login, { name: `${name}-login` });
  const workspaces = [
    { name: "work", emptyDir: {} },
    { name: "login", secret: { secretName } },
  ];
  await startRun(fixtures, name, task, { workspaces });
  const ended = await taskEnded(fixtures, `${name}-main`);
  const { reason, message = "" } = outcomeOf(ended) ?? {};
  if (reason === "TaskRunImagePullFailed") throw new Failure(`The build did not start: ${message}`, { cause: message });
  const { stdout: log } = await cluster.kubectl(["logs", `${name}-main-pod`, "--all-containers"]);
  const image = `${imageOf(build)}@${ended.status?.results?.[0]?.value}`;
  return { succeeded: outcomeOf(ended)?.status === "True", image, log };
}
