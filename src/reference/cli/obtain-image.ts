import type { KubeClient } from "../../kube/client.ts";
import { formatImageReference, parseImageReference } from "../../oci/reference.ts";
import { UsageError } from "../../util/errors.ts";
import { temporaryDirectory } from "../temporary.ts";
import type { Context } from "./context.ts";
import type { Flags } from "./flags.ts";
import { keptBuild } from "./kept-build.ts";
import { buildLocally, pushBuilt } from "./local-build.ts";
import { commitLabel, readWorkTree } from "./local-git.ts";
import { findPushAccess, type PushAccess } from "./registry/push-access.ts";
import { planBuild } from "./remote/plan.ts";
import { buildRemotely } from "./remote/run.ts";
import { type ImageChoice, pushName } from "./settings.ts";
import type { Source } from "./source.ts";

/** Built here, built on the cluster, left by an earlier `build`, or already in the registry. */
export type Origin = "local" | "remote" | "kept" | "registry";

export interface Obtained {
  image: string;
  built: Date;
  access?: PushAccess;
  /** To be called once the rollout has ended, well or badly. */
  release?(): Promise<void>;
}

export function chooseOrigin(flags: Flags, remote: boolean): Origin {
  const build = (flags.text("build") ?? "auto") === "auto" ? undefined : flags.boolean("build");
  const push = flags.boolean("push") ?? true;
  if (flags.text("image")?.includes("@") && (push || build)) {
    throw new UsageError("an image with a digest can be neither built nor pushed; add --push=false");
  }
  if (build && !push)
    throw new UsageError("--build with --push=false would deploy an image that is not in the registry");
  if (remote && (!push || build === false)) throw new UsageError("--remote always builds and pushes");
  if (remote) return "remote";
  if (!push) return "registry";
  return build === false ? "kept" : "local";
}

export interface Order {
  origin: Origin;
  source: Source;
  image: ImageChoice;
  kube: KubeClient;
  namespace: string;
}

/** Gets the image to deploy into the registry. */
export async function obtainImage(flags: Flags, order: Order, context: Context): Promise<Obtained> {
  const { origin, source, image, kube, namespace } = order;
  const { dir, config } = source;
  const name = pushName(image.reference);
  if (origin === "registry") {
    return { image: image.reference.digest ? formatImageReference(image.reference) : name, built: new Date() };
  }

  const kept = origin === "kept" ? await keptBuild(dir) : undefined;
  const access = await findPushAccess(flags, image, source.git ? "cluster" : "cli", context);
  if (origin === "remote") {
    const plan = await planBuild(flags, { source, image, access }, context);
    const { digest, finished, release } = await buildRemotely(kube, { ...config, namespace }, plan, context);
    return { image: formatImageReference({ ...parseImageReference(name), digest }), built: finished, access, release };
  }

  await using staged = await temporaryDirectory();
  const built = kept ?? { dir: staged.path, commit: commitLabel(await readWorkTree(dir, context)) };
  if (!kept) await buildLocally(flags, source, staged.path, context);
  return { image: await pushBuilt(flags, { config, built, name, access }, context), built: new Date(), access };
}
