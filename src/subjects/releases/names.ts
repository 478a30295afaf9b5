// How upstream's releases are named, by the user and on GitHub.
import { UsageError } from "../../util/errors.ts";

export interface ReleaseName {
  project: "func" | "func-operator";
  /** Such as 1.22.2, or `latest`. */
  version: string;
}

const PROJECTS = {
  func: { repository: "knative/func", tagPrefix: "knative-v", example: "1.23.1" },
  "func-operator": { repository: "functions-dev/func-operator", tagPrefix: "v", example: "0.3.2" },
};

/** A file of such a name can be given as `./func@1`. */
export function isRelease(subject: string | undefined): subject is `func${string}@${string}` {
  return subject !== undefined && /^func(-operator)?@[^/]*$/.test(subject);
}

/** Whether `--func-util` names an image, by a digest or by a tag of upstream's, and not a file. */
export function isFuncUtilsImage(funcUtil: string | undefined): funcUtil is `${string}:${string}` {
  return funcUtil !== undefined && /^[^./~].*@sha256:[^/]*$|^ghcr\.io\/knative\/func-utils:/.test(funcUtil);
}

/** As `--operator-cli`: the func that the operator's image brings, or else the CLI under test. */
export const FROM_IMAGE = "from-image";

/** What makes an operator from a release or an image drive its own func, as it does in a cluster. A pod needs nothing. */
export function operatorCliInCluster(
  { operator, operatorImage }: { operator?: string | undefined; operatorImage?: string | undefined },
  hasPods: boolean,
): string | undefined {
  return !hasPods && (operatorImage || isRelease(operator)) ? FROM_IMAGE : undefined;
}

/** `flag` takes releases of `project` only. */
export function parseRelease(flag: string, project: ReleaseName["project"], subject: string): ReleaseName {
  const [, named, number, latest] = /^([a-z-]+)@(?:v?(\d{1,9}\.\d{1,9}\.\d{1,9})|(latest))$/.exec(subject) ?? [];
  const version = number ?? latest;
  if (named === project && version) return { project, version };
  const forms = `${project}@${PROJECTS[project].example} or ${project}@latest`;
  throw new UsageError(`${flag}: ${JSON.stringify(subject)} is no release of ${project}. Name one as ${forms}`);
}

export function formatRelease({ project, version }: ReleaseName): string {
  return `${project}@${version}`;
}

export function releasesPage({ project }: ReleaseName): string {
  return `https://github.com/${PROJECTS[project].repository}/releases`;
}

/** GitHub's own address for `latest` needs no token, has no rate limit, and is one that a plain mirror can serve. */
export function assetUrl(release: ReleaseName, file: string): string {
  const { project, version } = release;
  const place = version === "latest" ? "latest/download" : `download/${PROJECTS[project].tagPrefix}${version}`;
  return `${releasesPage(release)}/${place}/${file}`;
}
