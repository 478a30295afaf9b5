import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { basename, delimiter, dirname, join } from "node:path";
import { KUBELET, REFUSALS_VARIABLE } from "./refusals.ts";

/** These would reach the network, or change the machine's own images and packages. */
const WITHHELD = "buildah podman docker nerdctl skopeo pack sudo apt apt-get dnf microdnf yum apk brew".split(" ");

const REFUSAL = `#!/bin/sh
echo "\${0##*/}: not in the image, and the embedded environment does not run the machine's; use --env kind" >&2
printf '${KUBELET}\\tthe program %s\\n' "\${0##*/}" >> "\${${REFUSALS_VARIABLE}:-/dev/null}"
exit 127
`;

/** The machine's PATH as containers get it: with a refusal, written into `dir`, in front of each withheld program. */
export async function pathForContainers(dir: string, machinePath: string): Promise<string> {
  await mkdir(dir, { recursive: true });
  for (const name of WITHHELD) {
    const isThere = machinePath.split(delimiter).some((place) => existsSync(join(place, name)));
    if (isThere) await writeFile(join(dir, name), REFUSAL, { mode: 0o755 });
  }
  return [dir, machinePath].join(delimiter);
}

/** Whether a path, such as /usr/bin/buildah, names one of the machine's withheld programs. */
export function isWithheld(path: string): boolean {
  return /^(\/usr(\/local)?)?\/s?bin$/.test(dirname(path)) && WITHHELD.includes(basename(path));
}
