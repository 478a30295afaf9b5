import { constants } from "node:fs";
import { chmod, copyFile, mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { digestOf } from "../../../oci/model.ts";
import { pinnedReference, type Repository } from "../../../oci/reference.ts";
import { packagePath } from "../../../util/package-root.ts";
import type { ProgramImage } from "../../environment.ts";
import type { Image } from "../kubelet/layers.ts";
import { BASH_AS_SH, CHOWN, quoted, SED } from "./scripts.ts";

/** What the report calls them. */
export const builderStandIns = ["buildah", "the s2i builder images", "the buildpacks builder image"];

/** Starts one of main.ts's programs, and tells it where its container's root is. */
function program(name: string, path: string): Record<string, string> {
  const main = quoted(packagePath("dist", "builders", "main.js"));
  return { [path]: `#!/bin/sh\nexec node ${main} ${name} "\${0%${path}}" "$@"\n` };
}

/** The programs of each image that upstream's tasks ask for, whatever the tag. The machine supplies the rest. */
function programsOf(name: string): Record<string, string> | undefined {
  switch (name) {
    case "quay.io/buildah/stable":
      return { ...program("buildah", "/usr/bin/buildah"), "/bin/sh": BASH_AS_SH };
    case "docker.io/library/bash":
      return { "/usr/bin/chown": CHOWN, "/usr/bin/sed": SED };
    case "ghcr.io/knative/builder-jammy-base":
      return program("creator", "/cnb/lifecycle/creator");
    case "ghcr.io/knative/builder-jammy-tiny":
      return program("tiny-creator", "/cnb/lifecycle/creator");
    default:
      return undefined;
  }
}

/** The images that the node serves by itself. Each is written out when it is first asked for. */
export class StandInImages {
  readonly #dir: string;
  readonly #written = new Map<string, Promise<Image>>();
  #provided: (ProgramImage & { dir: string }) | undefined;

  constructor(dir: string) {
    this.#dir = dir;
  }

  /** The program is copied, so that building it anew does not change a run that has begun. */
  async provide(image: ProgramImage | undefined): Promise<void> {
    // A container that has started has a link of its own to the file.
    if (this.#provided) await rm(this.#provided.dir, { recursive: true, force: true });
    this.#provided = undefined;
    if (!image) return;
    const [name, ...links] = image.names;
    await mkdir(this.#dir, { recursive: true });
    const dir = await mkdtemp(join(this.#dir, "program-"));
    await copyFile(image.file, join(dir, name), constants.COPYFILE_FICLONE);
    await chmod(join(dir, name), 0o755);
    for (const link of links) await symlink(name, join(dir, link));
    this.#provided = { ...image, dir };
  }

  find(repository: Repository): Image | Promise<Image> | undefined {
    const name = `${repository.host}/${repository.repository}`;
    if (this.#provided?.repositories.includes(name)) {
      const { dir, envIn } = this.#provided;
      const config = { Env: ["PATH=/"], User: "0:0" };
      return {
        id: pinnedReference(repository, digestOf(dir)),
        config,
        layers: [{ dir, selfContained: true }],
        isStandIn: true,
        envIn,
      };
    }
    const programs = programsOf(name);
    if (programs && !this.#written.has(name)) this.#written.set(name, this.#write(repository, programs));
    return this.#written.get(name);
  }

  async #write(repository: Repository, programs: Record<string, string>): Promise<Image> {
    const digest = digestOf(JSON.stringify(programs));
    const dir = join(this.#dir, digest.replace("sha256:", "stand-in-"));
    for (const [path, script] of Object.entries(programs)) {
      await mkdir(dirname(join(dir, path)), { recursive: true });
      await writeFile(join(dir, path), script, { mode: 0o755 });
    }
    const config = { Env: ["PATH=/usr/bin:/bin"], Cmd: ["bash"] };
    return { id: pinnedReference(repository, digest), config, layers: [{ dir, selfContained: true }], isStandIn: true };
  }
}
