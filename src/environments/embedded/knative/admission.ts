import { type KnativeService, knativeServices, type RevisionSpec } from "../../../kube/knative.ts";
import { parseImageReference } from "../../../oci/reference.ts";
import { goDuration } from "../../../util/go-formats.ts";
import { type Admission, admission, refuse } from "../controllers/admission.ts";
import { sameJson } from "../controllers/cluster.ts";
import { Unsupported } from "../refusal.ts";
import { checkAutoscaling } from "./autoscaling.ts";
import { serving } from "./names.ts";

const RESERVED_VARIABLES = ["PORT", "K_SERVICE", "K_CONFIGURATION", "K_REVISION"];
// Each is behind a feature flag that is off by default.
const GATED_FIELDS = ["affinity", "hostAliases", "initContainers", "nodeSelector", "securityContext", "tolerations"];
const POD = "spec.template.spec";

/** The defaults and refusals of Serving's webhook that a client of Services meets. */
export const knativeAdmissions: Admission[] = [admission(knativeServices, admitService)];

function admitService(service: KnativeService, old: KnativeService | undefined, user: string): void {
  const { metadata, spec } = service;
  if (!spec.template?.spec?.containers?.length) refuse("missing field(s)", `${POD}.containers`);
  setDefaults(spec.template.spec, !old);
  if (!spec.traffic?.length) spec.traffic = [{ percent: 100 }];
  for (const target of spec.traffic) target.latestRevision ??= !target.revisionName;

  const annotations = { ...metadata.annotations };
  metadata.annotations = annotations;
  if (!old) annotations[serving.creator] = user;
  if (!old || !sameJson(old.spec, spec)) annotations[serving.lastModifier] = user;
  if (old && old.metadata.annotations?.[serving.creator] !== annotations[serving.creator]) {
    refuse("annotation value is immutable", `metadata.annotations.${serving.creator}`);
  }

  if (metadata.name && !/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/.test(metadata.name)) {
    refuse("not a DNS 1035 label", "metadata.name");
  }
  const misplaced = Object.keys(annotations).find((key) => key.startsWith("autoscaling.knative.dev/"));
  if (misplaced) refuse(`invalid key name "${misplaced}"`, "metadata.annotations");
  const sum = spec.traffic.reduce((total, { percent = 0 }) => total + percent, 0);
  if (sum !== 100) refuse(`Traffic targets sum to ${sum}, want 100`, "spec.traffic");
  checkTemplate(service, old);
  checkPod(spec.template.spec);
}

function setDefaults(spec: RevisionSpec, creating: boolean): void {
  spec.containerConcurrency ??= 0;
  spec.timeoutSeconds ||= 300;
  // Only on creation, which is why putting the original spec back makes a new Revision.
  if (creating) spec.enableServiceLinks ??= false;
  for (const container of spec.containers) {
    container.name ||= "user-container";
    container.resources ??= {};
    container.readinessProbe = { successThreshold: 1, ...container.readinessProbe };
    const probe = container.readinessProbe;
    if (!(probe.httpGet ?? probe.exec ?? probe.grpc)) probe.tcpSocket ??= { port: 0 };
  }
}

function checkTemplate({ metadata, spec: { template } }: KnativeService, old: KnativeService | undefined): void {
  const { name, annotations } = template.metadata ?? {};
  checkAutoscaling(annotations);
  const deadline = annotations?.[serving.progressDeadline];
  if (deadline !== undefined && !goDuration(deadline)) {
    refuse(`invalid value: ${deadline}`, `spec.template.metadata.annotations.${serving.progressDeadline}`);
  }
  if (name && !name.startsWith(`${metadata.name}-`)) {
    refuse(`invalid value: "${name}" must have prefix "${metadata.name}-"`, "spec.template.metadata.name");
  }
  if (name && name === old?.spec.template.metadata?.name && !sameJson(template, old.spec.template)) {
    refuse("Saw the following changes without a name change", "spec.template.metadata.name");
  }
}

function checkPod(spec: RevisionSpec): void {
  const gated = GATED_FIELDS.find((field) => Object.keys(Reflect.get(spec, field) ?? {}).length > 0);
  if (gated) refuse("must not set the field(s)", `${POD}.${gated}`);
  if (spec.containers.length > 1) throw new Unsupported("Knative Serving", "more than one container in a Revision");

  const { image, env = [], volumeMounts = [] } = spec.containers[0] ?? {};
  const at = `${POD}.containers[0]`;
  if (!image) refuse("missing field(s)", `${at}.image`);
  try {
    parseImageReference(image);
  } catch {
    refuse("Failed to parse image reference", `${at}.image`);
  }
  for (const [index, { name }] of env.entries()) {
    if (RESERVED_VARIABLES.includes(name))
      refuse(`"${name}" is a reserved environment variable`, `${at}.env[${index}].name`);
  }
  for (const [index, { name, persistentVolumeClaim }] of (spec.volumes ?? []).entries()) {
    const path = `${POD}.volumes[${index}]`;
    if (!/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name)) refuse(`invalid value: ${name}`, `${path}.name`);
    if (persistentVolumeClaim) refuse("Persistent volume claim support is disabled", `${path}.persistentVolumeClaim`);
    if (!volumeMounts.some((mount) => mount.name === name))
      refuse(`volume with name "${name}" not mounted`, `${path}.name`);
  }
}
