import { isDeepStrictEqual } from "node:util";
import { events } from "../../../kube/core.ts";
import { timestamp } from "../../../kube/objects.ts";
import { hasStatus } from "../../../kube/transport.ts";
import { messageOf } from "../../../util/errors.ts";
import { type FunctionObject, functions } from "../../api/function.ts";
import type { Pass } from "../context.ts";
import { OPERATOR } from "../names.ts";
import { requestsOf } from "../observe/observe.ts";
import type { Notice, StatusPlan } from "../plan/status.ts";
import { fingerprint, shorten } from "../text.ts";

/** The one status write of a pass, made only if something changed. It fails if the Function has changed meanwhile. */
export async function report(pass: Pass, fn: FunctionObject, { status, notices }: StatusPlan): Promise<FunctionObject> {
  if (isDeepStrictEqual(status, fn.status)) return fn;
  for (const notice of notices) await announce(pass, fn, notice);
  return pass.kube.replace(functions, { ...fn, status }, "status");
}

/** Removes the annotations that asked for this pass. A newer request makes it fail, and so is not lost. */
export async function acknowledge({ kube }: Pass, fn: FunctionObject): Promise<void> {
  const requests = requestsOf(fn);
  if (requests.length === 0) return;
  const annotations = Object.fromEntries(requests.map(([name]) => [name, null]));
  await kube.patch(functions, fn.metadata, { metadata: { resourceVersion: fn.metadata.resourceVersion, annotations } });
}

async function announce({ kube, log }: Pass, fn: FunctionObject, { type, reason, message }: Notice): Promise<void> {
  log[type === "Warning" ? "warn" : "info"]({ reason }, message);
  const { apiVersion, kind } = fn;
  const { namespace, name, uid } = fn.metadata;
  const now = timestamp();
  try {
    await kube.create(events, {
      // A pass that is repeated before its status was saved comes to the same name.
      metadata: { namespace, name: `function.${fingerprint(uid, fn.status, reason, message)}` },
      involvedObject: { apiVersion, kind, name, uid, ...(namespace && { namespace }) },
      type,
      reason,
      message: shorten(message, 1024),
      source: { component: OPERATOR },
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
    });
  } catch (error) {
    if (!hasStatus(error, 409)) log.warn(`could not record an Event: ${messageOf(error)}`);
  }
}
