import { existsSync } from "node:fs";
import { delimiter, join, posix } from "node:path";
import { escapeAfter, isShell } from "./shell.ts";

export interface Mount {
  /** As the container names it. */
  path: string;
  /** On the machine. */
  source: string;
}

// A slash that starts a word, so not one inside a URL, a relative path or base64.
const ABSOLUTE_PATH = /(?<![\w./~+*)}\]\\-])(?:\/[\w.@+-]+)+/g;

// Where the machine's programs stand for those of the base image.
const SYSTEM_PATH = /^\/(usr|s?bin|lib(64)?)(\/|$)/;

/** Translates a container's paths into the machine's, which stands in for a mount namespace. */
export class PathMap {
  readonly root: string;
  readonly #mounts: Mount[];

  constructor(root: string, mounts: Mount[]) {
    this.root = root;
    this.#mounts = mounts.toSorted((left, right) => right.path.length - left.path.length);
  }

  /** Where a path of the container is, whether or not anything is there. */
  onMachine(containerPath: string): string {
    const path = posix.resolve("/", containerPath);
    const mount = this.#mountOf(path);
    return mount ? join(mount.source, path.slice(mount.path.length)) : join(this.root, path);
  }

  /**
   * Whether the path lies in a mount or under one of the image's top directories. `/dev/null` does not, and nor does
   * `/usr/bin/env` in an image that only adds something else to `/usr`.
   */
  has(path: string): boolean {
    if (this.#mountOf(path)) return true;
    if (SYSTEM_PATH.test(path) && existsSync(path)) return existsSync(this.onMachine(path));
    const top = posix.resolve("/", path).split("/")[1];
    return Boolean(top && existsSync(join(this.root, top)));
  }

  /** The container's PATH, in which even `/` is a directory of its own, and then the machine's. */
  searchPath(containerPath: string | undefined, machinePath: string): string {
    // Such an image has no base. Upstream's func-utils is one, and its s2i loses the scaffolding if it finds a git.
    if (containerPath === "/") return this.onMachine("/");
    const own = (containerPath ?? "").split(":").filter((dir) => dir.startsWith("/"));
    return [...own.map((dir) => this.onMachine(dir)), machinePath].join(delimiter);
  }

  /** Rewrites each such path in an argument or a variable's value. */
  inText(text: string): string {
    return text.replace(ABSOLUTE_PATH, (path) => (this.has(path) ? this.onMachine(path) : path));
  }

  /** The same for a script. The machine's path may hold spaces, at which a shell would split it. */
  inScript(interpreter: string, script: string): string {
    if (!isShell(interpreter)) return this.inText(script);
    return script.replace(ABSOLUTE_PATH, (path, at: number) =>
      this.has(path) ? escapeAfter(script.slice(0, at), this.onMachine(path)) : path,
    );
  }

  /** The same for a command, in which the word after a shell's `-c` is a script. */
  inCommand(words: string[]): string[] {
    const script = words.findIndex((word) => /^-[a-z]*c[a-z]*$/.test(word)) + 1;
    return words.map((word, at) => (at > 0 && at === script ? this.inScript(words[0] ?? "", word) : this.inText(word)));
  }

  #mountOf(path: string): Mount | undefined {
    return this.#mounts.find((mount) => path === mount.path || path.startsWith(`${mount.path}/`));
  }
}
