import { once } from "node:events";
import { rm, symlink } from "node:fs/promises";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import type { KubeClient } from "../../kube/client.ts";
import { deployments } from "../../kube/core.ts";
import { brokers, triggers } from "../../kube/eventing.ts";
import { httpScaledObjects, KEDA_INTERCEPTOR } from "../../kube/keda.ts";
import { configurations, knativeServices, revisions, routes } from "../../kube/knative.ts";
import type { Manifest } from "../../kube/manifests.ts";
import { pipelineRuns, pipelines, stepActions, taskRuns, tasks } from "../../kube/tekton.ts";
import { listen } from "../../net/listen.ts";
import type { Env } from "../../process/group.ts";
import type { ProgramImage } from "../environment.ts";
import type { Observation } from "../services.ts";
import { builderStandIns } from "./builders/catalogue.ts";
import { admissionServer, registerWebhooks, type Tls } from "./controllers/admission.ts";
import { Cluster } from "./controllers/cluster.ts";
import { openCrd } from "./controllers/crd.ts";
import { EVENTING, eventingAdmissions } from "./eventing/admission.ts";
import { BrokerIngress } from "./eventing/broker.ts";
import { BROKER_HOST, controlEventing } from "./eventing/controllers.ts";
import { interceptor } from "./keda/interceptor.ts";
import { controlScaledObjects } from "./keda/scaler.ts";
import { scaledObjectSpec } from "./keda/schema.ts";
import { knativeAdmissions } from "./knative/admission.ts";
import { controlConfigurations } from "./knative/configuration.ts";
import { controlDeployments } from "./knative/deployment.ts";
import { Ingress } from "./knative/ingress.ts";
import { serving } from "./knative/names.ts";
import { controlRevisions } from "./knative/revision.ts";
import { controlRoutes } from "./knative/route.ts";
import { serviceSpec } from "./knative/schema.ts";
import { controlServices } from "./knative/service.ts";
import { Kubelet } from "./kubelet/kubelet.ts";
import { logServer } from "./kubelet/log-server.ts";
import { ServiceProxy } from "./network/service-proxy.ts";
import { tektonAdmissions } from "./tekton/admission.ts";
import { stepProgram } from "./tekton/entrypoint.ts";
import { controlPipelineRuns } from "./tekton/pipeline-run.ts";
import { controlTaskRuns } from "./tekton/task-run.ts";

/** What the report says was stood in for. */
export const standInNames = [
  "Tekton Pipelines",
  "Tekton's git-clone StepAction",
  ...builderStandIns,
  "Knative Serving",
  EVENTING,
  "KEDA and its HTTP add-on",
  "the cluster's DNS and kube-proxy",
  "the kubelet and container runtime",
  "the image registry",
];

/** To be served before the stand-ins start. */
export const standInCrds: Manifest[] = [
  openCrd(pipelines),
  openCrd(tasks),
  openCrd(stepActions),
  openCrd(pipelineRuns, { shortNames: ["pr", "prs"], condition: "Succeeded" }),
  openCrd(taskRuns, { shortNames: ["tr", "trs"], condition: "Succeeded" }),
  openCrd(knativeServices, {
    shortNames: ["ksvc", "kservice"],
    condition: "Ready",
    columns: { URL: ".status.url" },
    spec: serviceSpec,
  }),
  openCrd(configurations, { shortNames: ["config", "cfg"], condition: "Ready" }),
  openCrd(routes, { shortNames: ["rt"], condition: "Ready", columns: { URL: ".status.url" } }),
  openCrd(revisions, { shortNames: ["rev"], condition: "Ready" }),
  openCrd(brokers, { condition: "Ready", columns: { URL: ".status.address.url" } }),
  openCrd(triggers, { condition: "Ready", columns: { Broker: ".spec.broker" } }),
  openCrd(httpScaledObjects, { shortNames: ["httpso"], condition: "Ready", spec: scaledObjectSpec }),
];

export interface StandInOptions {
  /** With every right. */
  kube: KubeClient;
  /** For layers, volumes and containers' roots. The caller removes it. */
  dir: string;
  /** Containers find the base image's programs on its PATH. */
  env: Env;
  /** Stands for the image of Tekton's git-clone. */
  toolsImage: string;
  tls: Tls;
  /** Starts Kubernetes' own controllers, for the Deployments that lack this label. */
  runWorkloads: (hidden: string) => void;
  observe: (observation: Observation) => void;
  signal: AbortSignal;
}

export interface StandIns extends AsyncDisposable {
  /** Resolves with the cause if one of their servers dies. Never rejects. */
  readonly failure: Promise<Error>;
  provideProgram(image: ProgramImage | undefined): Promise<void>;
  provideToolchains(bin: string): Promise<void>;
  /** Observes all refusals so far. */
  flush(): void;
}

/** Starts a node that runs containers as plain processes, and Tekton, Knative and KEDA on top of it. */
export async function startStandIns(options: StandInOptions): Promise<StandIns> {
  const { kube, dir, tls, observe, signal } = options;
  const toolchains = join(dir, "toolchains");
  const env = { ...options.env, PATH: [toolchains, options.env.PATH ?? "/usr/bin:/bin"].join(delimiter) };
  await using owned = new AsyncDisposableStack();
  // The controllers stop first, so that none starts anything while the rest is being removed.
  const parts = owned.use(new AsyncDisposableStack());
  const cluster = owned.use(new Cluster(kube, observe));

  const network = createServer();
  const servicesPort = parts.use(await listen(network)).port;
  const kubelet = parts.use(
    await Kubelet.start(cluster, { dir, env, servicesPort, choose: (pod) => stepProgram(cluster, pod) }),
  );
  controlPipelineRuns(cluster);
  controlTaskRuns(cluster, options.toolsImage);
  controlServices(cluster);
  controlConfigurations(cluster);
  parts.use(controlRevisions(cluster));
  controlDeployments(cluster);
  controlRoutes(cluster, parts.use(new Ingress(cluster, kubelet)));

  // Most runs have no Deployments but Knative's, and never pay for a second controller manager.
  cluster.on(deployments, ({ object }) => {
    if (!object.metadata.labels?.[serving.revisionUid]) options.runWorkloads(serving.revisionUid);
  });
  const services = new ServiceProxy(cluster, kubelet);
  network.on("request", (incoming, response) => services.serve(incoming, response));
  const intercept = interceptor(cluster, services, controlScaledObjects(cluster));
  services.standIns.set(`${KEDA_INTERCEPTOR.host}:${KEDA_INTERCEPTOR.port}`, intercept);
  controlEventing(cluster);
  services.standIns.set(`${BROKER_HOST}:80`, parts.use(new BrokerIngress(cluster, servicesPort)).serve);

  const logs = logServer(tls, kubelet, cluster, (word) => services.inArgument(word, servicesPort));
  const webhooks = admissionServer(tls, [...tektonAdmissions, ...knativeAdmissions, ...eventingAdmissions], cluster);
  await kubelet.register(parts.use(await listen(logs)).port);
  const { port } = parts.use(await listen(webhooks));
  const byName = {
    "validation.webhook.pipeline.tekton.dev": tektonAdmissions,
    "validation.webhook.serving.knative.dev": knativeAdmissions,
    "validation.webhook.eventing.knative.dev": eventingAdmissions,
  };
  await Promise.all([cluster.synced(), registerWebhooks(kube, { port, ca: tls.ca }, byName, signal)]);

  const running = owned.move();
  return {
    provideProgram: (image) => kubelet.images.standIns.provide(image),
    provideToolchains: (bin) => rm(toolchains, { force: true }).then(() => symlink(bin, toolchains)),
    flush: () => kubelet.flush(),
    failure: Promise.race([logs, webhooks, network].map((server) => once(server, "error"))).then(([error]) => error),
    [Symbol.asyncDispose]: () => running.disposeAsync(),
  };
}
