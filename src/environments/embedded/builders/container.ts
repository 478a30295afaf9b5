import { dirname } from "node:path";
import type { Env } from "../../../process/group.ts";
import { PathMap } from "../kubelet/paths.ts";

/** The files and variables of the container in which a stand-in program runs. */
export class OwnContainer extends PathMap {
  readonly env: Env;

  constructor(root: string, env: Env) {
    // Each mount has a link in the root.
    super(root, []);
    this.env = env;
  }

  /**
   * Undoes the node's mapping of paths, for text that is meant for the image being built: the right half of
   * `-v a:/tmp/artifacts`, or a build variable that an earlier step of the Pod was given.
   */
  asWritten(text: string): string {
    const [first = "", ...rest] = text.split(`${dirname(dirname(this.root))}/`);
    return first + rest.map((part) => part.replace(/^container-[^/]+\/root(?=\/)/, "")).join("");
  }
}
