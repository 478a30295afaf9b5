import { keyOf } from "../../../kube/objects.ts";
import { type FunctionObject, REQUEST_PREFIX } from "../../api/function.ts";
import type { Neighbour, Pass } from "../context.ts";
import { orProblem, type Problem, problemOf, unlessProblem } from "../problem.ts";
import { fingerprint } from "../text.ts";
import { latestMiddleware, policyOf, readConfig } from "./config.ts";
import { type Reading, readLabels } from "./labels.ts";
import type { Observed, Source } from "./observed.ts";
import { isInsecure, readAccess, targetOf } from "./registry.ts";
import { versionOf } from "./secret.ts";
import { type Checkout, hostKeysOf, hostKeyWarning, inspect, type Origin, recall } from "./source.ts";
import { pinnedImages, readWorkload } from "./workload.ts";

export interface Repository {
  origin: Origin | Problem;
  /** Present when this pass cloned the Function's ref. */
  head: Checkout | Problem | undefined;
}

export function requestsOf({ metadata }: Pick<FunctionObject, "metadata">): [string, string][] {
  return Object.entries(metadata.annotations ?? {}).filter(([name]) => name.startsWith(REQUEST_PREFIX));
}

/** Whether the status no longer says what the repository holds. A push alone never causes a clone. */
export function needsInspection(fn: FunctionObject, origin: Origin): boolean {
  return recall(fn)?.key !== origin.key || requestsOf(fn).length > 0;
}

/** Looks at everything that the Function depends on, as it is now. Writes nothing. */
export async function observe(pass: Pass, fn: FunctionObject, repository: Repository): Promise<Observed> {
  // Before the workload, so that a build that counts as finished has written the Service that is read.
  const build = pass.builds.stateOf(keyOf(fn.metadata));
  const origin = unlessProblem(repository.origin);
  const head = unlessProblem(repository.head);
  const sourceProblem = problemOf(repository.origin) ?? problemOf(repository.head);
  const known = origin && head ? inspect(origin, head) : recall(fn);
  // Without its key, the next pass clones again.
  const source = known && sourceProblem ? { ...known, key: undefined } : known;

  const [config, workload] = await Promise.all([readConfig(pass), source && orProblem(readWorkload(pass, source))]);
  const deployed = unlessProblem(workload);
  const target = source && targetOf(fn, source, deployed);
  const registry = await orProblem(readAccess(pass, fn, config, unlessProblem(target)));
  const secret = unlessProblem(registry)?.secret;
  const read = ({ image }: { image: string }): Promise<Reading> | undefined =>
    source &&
    deployed &&
    readLabels(
      pass,
      fn,
      { ...deployed, image },
      { secret, insecure: isInsecure(fn, source, image), runtime: source.runtime },
    );
  const image = deployed && (await read(deployed));
  const pinned: Observed["pinned"] = [];
  for (const [revision, other] of deployed ? await pinnedImages(pass, deployed) : []) {
    const reading = await read({ image: other });
    if (reading) pinned.push({ revision, labels: reading.labels });
  }
  return {
    fn,
    pinned,
    hostKeys: hostKeysOf(fn, origin),
    now: new Date(),
    requested: requestsOf(fn).length > 0,
    source,
    sourceProblem,
    sourceWarning: origin && hostKeyWarning(origin),
    workload,
    target,
    registry,
    refusal: image?.refusal,
    labels: image?.labels,
    policy: policyOf(fn.spec, config),
    latest: source && latestMiddleware(pass, source),
    build,
    secretVersions: fingerprint(origin?.key, versionOf(secret)),
    rival: source && rivalOf(pass, fn, source),
  };
}

/** Of the Functions that name one workload, one that has built it comes first, and then the oldest. */
function rivalOf(pass: Pass, fn: FunctionObject, { name }: Source): string | undefined {
  const rank = ({ metadata, status }: Neighbour): string =>
    `${status?.name === name && (status.build || status.owned) ? 0 : 1} ${metadata.creationTimestamp} ${metadata.name}`;
  return pass.neighbours().find((other) => other.status?.name === name && rank(other) < rank(fn))?.metadata.name;
}
