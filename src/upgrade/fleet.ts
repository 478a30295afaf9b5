// The functions that live through an upgrade. Each differs from the first in one way, so that a miss names its cause.

import { kedaDeployer, type PlainDeployer, rawDeployer } from "../contract/deployers.ts";
import type { FunctionObject } from "../contract/function-api.ts";
import { intentOf } from "../contract/function-schemas.ts";
import type { Feature } from "../subjects/features.ts";

export interface Sort {
  name: string;
  title: string;
  /** Of today's pair. What it cannot do, its user has not deployed. */
  needs: Feature[];
  /** Knative's by default. */
  deployer?: PlainDeployer;
  dir?: string;
  privateGit?: boolean;
  privateImage?: boolean;
  /** Its middleware is outdated, and its Function forbids an update. */
  paused?: boolean;
  /** Whether one of the user's Functions is of this sort. */
  includes(object: FunctionObject): boolean;
}

export const PLAIN: Sort = { name: "plain", title: "A function with settings", needs: [], includes: () => true };

/** It is in the middle of a rebuild when the operator is replaced, and is deleted afterwards. */
export const SPARE: Sort = { ...PLAIN, name: "spare", title: "A spare function", needs: ["env:registry-gateway"] };

const deployedBy = (deployer: PlainDeployer, ...needs: Feature[]): Sort => ({
  name: deployer.name,
  title: `A function of the ${deployer.name} deployer`,
  needs: [`cli:${deployer.name}`, `operator:${deployer.name}`, "env:deployments", ...needs],
  deployer,
  includes: ({ status }) => status?.deployment?.deployer === deployer.name,
});

export const FLEET: Sort[] = [
  PLAIN,
  deployedBy(rawDeployer),
  deployedBy(kedaDeployer, "env:keda"),
  {
    name: "private-git",
    title: "A function in a private repository",
    needs: ["env:git-gateway"],
    privateGit: true,
    includes: (object) => intentOf(object).gitSecret !== undefined,
  },
  {
    name: "private-image",
    title: "A function whose image is private",
    needs: ["env:registry-gateway"],
    privateImage: true,
    // A Function does not say whether its login is needed to pull too.
    includes: (object) => intentOf(object).registrySecret !== undefined,
  },
  {
    name: "monorepo",
    title: "A function in a subdirectory",
    needs: ["operator:subdirectory"],
    dir: "functions/monorepo",
    includes: (object) => directoryOf(object) !== ".",
  },
  {
    name: "paused",
    title: "An outdated function whose updates are paused",
    needs: ["operator:auto-update"],
    paused: true,
    includes: (object) => intentOf(object).autoUpdate === false,
  },
];

export function directoryOf(object: FunctionObject): string {
  return (intentOf(object).dir ?? "").replace(/^\.(\/|$)|\/$/g, "") || ".";
}
