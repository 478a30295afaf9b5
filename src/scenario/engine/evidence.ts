// What led to a miss, from the record: an image that was not pulled, the failed step of a build, requests that
// were refused, and the limits of a stand-in or of this machine.

import { isRemote } from "../../contract/cli-spellings.ts";
import { blamesSubject, type FailureData } from "../../contract/failure.ts";
import { isHarmlessProbe } from "../../contract/pipeline-rights.ts";
import { toolchains } from "../../contract/runtimes.ts";
import type { CliCall } from "../../environments/services.ts";
import { pathOf } from "../../kube/client.ts";
import { type Pod, pods } from "../../kube/core.ts";
import { conditionOf } from "../../kube/objects.ts";
import type { Entry } from "../../record/entries.ts";
import { refusalsIn } from "../../record/refusals.ts";
import { BUILD_LABEL } from "./activity.ts";
import { errorLine } from "./error-line.ts";
import type { Session } from "./session.ts";
import { unpulledImage } from "./stuck.ts";

const MOST_REFUSALS = 4;

/** What a stand-in has refused so far, as the failure that it is. */
export function standInLimit({ record }: Session): FailureData | undefined {
  const [limit] = record.from("refusal");
  if (!limit) return undefined;
  const { standIn, what } = limit;
  const reason = `The stand-in for ${standIn} does not support ${what}, so no subject is blamed.\nWith --env kind, the real program runs.`;
  return { owner: "stand-in", kind: "error", reason, cause: `${standIn}: ${what}` };
}

/** A command that has failed since then because this machine's toolchain could not do its part. */
function toolchainFault({ record }: Session, since: number): FailureData | undefined {
  // On a cluster or an engine, the toolchain is that of an image which the CLI has chosen.
  const isHere = ({ args, env = {} }: CliCall): boolean => !isRemote(args, env) && !env.DOCKER_HOST;
  const here = record.from("call").flatMap((call) => (call.by === "cli" && isHere(call) ? call.pid : []));
  const lines = record
    .from("exit")
    .filter(({ pid, code, time }) => here.includes(pid) && code !== 0 && time >= since)
    .flatMap(({ stdout, stderr }) => `${stdout}\n${stderr}`.split("\n"));
  for (const [runtime, { machineFault }] of toolchains) {
    const line = lines.findLast((each) => machineFault.test(each))?.trim();
    const reason = `This machine's ${runtime} lacks something for a build, so no subject is blamed: ${line}`;
    if (line) return { owner: "machine", kind: "error", reason, cause: line };
  }
  return undefined;
}

/** A Pod that a real cluster has had no room for since then, and has never placed. */
function lackOfRoom({ record }: Session, since: number): FailureData | undefined {
  const last = new Map(record.changes(pods).map((change) => [change.object.metadata.name, change]));
  for (const { object, time } of last.values()) {
    const { reason, message = "" } = conditionOf(object, "PodScheduled") ?? {};
    const lack = reason === "Unschedulable" && time >= since && /Insufficient \w+|Too many pods/.exec(message)?.[0];
    const why = `The cluster has no room for Pod ${object.metadata.name} (${lack}), so no subject is blamed.`;
    if (lack) return { owner: "machine", kind: "error", reason: why, cause: lack };
  }
  return undefined;
}

/** Adds what the record knows to a miss of a check that began at `since`. One that is conclusive stays the subject's. */
export async function withEvidence(
  session: Session,
  failure: FailureData,
  since: number,
  isConclusive = false,
): Promise<FailureData> {
  if (failure.kind !== "miss") return failure;
  const limit = standInLimit(session) ?? toolchainFault(session, since) ?? lackOfRoom(session, since);
  if (limit && blamesSubject(failure.owner) && !isConclusive)
    return { ...limit, reason: `${limit.reason}\n\n${failure.reason}` };
  const step = await failedStep(session, since);
  const isNews = step !== undefined && !failure.cause?.includes(step.error);
  const isTelling = (entry: Entry): boolean => entry.source !== "api" || !isHarmlessProbe(entry);
  const refusals = refusalsIn(session.record.entries.filter(isTelling));
  const unpulled = session.record
    .changes(pods)
    .flatMap(({ object, time }) => (time >= since && unpulledImage(object)) || [])
    .at(-1);
  const lines = [
    ...(unpulled && !failure.reason.includes(unpulled) ? [unpulled] : []),
    ...(isNews ? [`The build failed in ${step.name}: ${step.error}`] : []),
    ...refusals.slice(-MOST_REFUSALS).map((refusal) => `Refused: ${refusal}`),
  ];
  const [headline, ...rest] = failure.reason.split("\n");
  const buildError = isNews && step.time >= since ? step.error : undefined;
  return { ...failure, reason: [headline, ...lines, ...rest].join("\n"), buildError };
}

/** Of the first build that failed since then, or else of the last one before. */
async function failedStep(
  session: Session,
  since: number,
): Promise<{ name: string; error: string; time: number } | undefined> {
  const failures = session.record.changes(pods).flatMap(({ object, previous, time }) => {
    const name = failedContainer(object);
    return name && !failedContainer(previous) ? [{ pod: object, name, time }] : [];
  });
  const found = failures.find(({ time }) => time >= since) ?? failures.at(-1);
  const error = found && errorLine(await logOf(session, found.pod, found.name));
  return found && error ? { name: found.name, error, time: found.time } : undefined;
}

/** The steps after a failed one fail too, and so do all of a build that is cancelled. */
function failedContainer(pod: Pod | undefined): string | undefined {
  if (!pod?.metadata.labels?.[BUILD_LABEL] || pod.metadata.deletionTimestamp) return undefined;
  const exitCodeOf = (name: string): number | undefined =>
    pod.status?.containerStatuses?.find((status) => status.name === name)?.state?.terminated?.exitCode;
  const first = pod.spec.containers.find(({ name }) => exitCodeOf(name) !== 0)?.name;
  return first && exitCodeOf(first) !== undefined ? first : undefined;
}

async function logOf({ record, kube }: Session, { metadata }: Pod, container: string): Promise<string> {
  const seen = record.from("container").filter((entry) => entry.container === `${metadata.name}/${container}`);
  if (seen.length > 0) return seen.map(({ text }) => text).join("");
  // The miss stands whether or not the Pod is still there to be asked.
  return kube
    .requestText({ path: pathOf(pods, metadata, "log"), query: { container, tailLines: "200" } })
    .catch(() => "");
}
