// How images get into the registry and the cluster, for every suite.
import type { RegistryProject } from "func-conformance";

/** The request with which a build ends. */
export const IMAGE_PUSH = { action: "push", target: "manifest", method: "PUT" } as const;

/** The same for a build on the cluster alone. A CLI may first send its source through the registry, by digest. */
export const BUILD_PUSH = { ...IMAGE_PUSH, reference: "latest" } as const;

/** The command line that deploys an image with no builder, which any CLI can do. */
export function deployImage(image: string): string[] {
  return ["deploy", "--image", image, "--build=false", "--push=false"];
}

/** The accounts with which images were pushed, oldest first. */
export async function pushers(project: RegistryProject): Promise<(string | undefined)[]> {
  const pushes = await project.requests({ ...IMAGE_PUSH, status: 201 });
  return [...new Set(pushes.map(({ username }) => username))];
}

export const REFUSE_PUSH = { match: BUILD_PUSH, effect: { kind: "status", status: 400 } } as const;
