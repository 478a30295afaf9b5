import { realpath } from "node:fs/promises";
import { relative } from "node:path";
import { REQUEST_PREFIX } from "../../api/function.ts";
import { withGit } from "../../git/session.ts";
import type { Pass } from "../context.ts";
import { type Checkout, cloning, type Origin, readFunction, remoteOf } from "../observe/source.ts";
import { orProblem, Problem, Withheld } from "../problem.ts";
import { labelsCommit } from "../text.ts";

/** How many commits behind the ref's head the deployed one is looked for. */
const MAX_DEPTH = 1000;

/**
 * Moves a checkout of the ref's head back to the deployed commit, so that a middleware update ships no code that nobody
 * deployed. It stays at the head only for an image that names no commit.
 */
export async function rewind(pass: Pass, origin: Origin, head: Checkout, deployed = ""): Promise<Checkout | Withheld> {
  if (!/^[\da-f]{7,64}$/.test(deployed) || labelsCommit(deployed, head.commit)) return head;
  return cloning(pass, () =>
    withGit(remoteOf(pass, origin), async (run) => {
      const git = (...args: string[]): Promise<string> => run(["-c", "gc.auto=0", ...args], head.root);
      const lines = async (...args: string[]): Promise<string[]> => (await git(...args)).split("\n").filter(Boolean);
      await git("fetch", "--quiet", "--no-tags", `--depth=${MAX_DEPTH}`, "--", origin.url, head.commit);
      let commit = (await lines("rev-list", head.commit)).find((id) => labelsCommit(deployed, id));
      if (!commit) {
        const why = `commit ${deployed}, which is not among the last ${MAX_DEPTH} of ${head.ref}`;
        // A push alone causes no pass.
        return new Withheld(why, `Push it and set the annotation ${REQUEST_PREFIX}refresh, or deploy a pushed commit`);
      }

      const dir = `:(literal)${relative(await realpath(head.root), await realpath(head.dir)) || "."}`;
      // `func deploy` saves its flags in func.yaml, so the commits that only record them belong to that deploy.
      for (const next of await lines("rev-list", "--reverse", "--ancestry-path", `${commit}..${head.commit}`)) {
        const changed = await lines("diff", "--name-only", commit, next, "--", dir);
        if (!changed.every((path) => /(^|\/)func\.yaml$/.test(path))) break;
        if (changed.length > 0) commit = next;
      }
      await git("checkout", "--quiet", "--detach", commit);
      const found = await orProblem(readFunction(head.root, origin));
      if (!(found instanceof Problem) && found.config.name === head.config.name) return { ...head, ...found, commit };
      return new Withheld(`commit ${deployed}, where ${origin.dir} does not hold this function`, "Deploy it again");
    }),
  );
}
