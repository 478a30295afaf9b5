import { posix } from "node:path";
import { pipeline } from "node:stream/promises";
import { extract, type ReadEntry } from "tar";
import type { Layer } from "../../oci/model.ts";
import { hiddenBy } from "../../oci/whiteouts.ts";
import { withoutZstd } from "../../oci/zstd.ts";

const MAX_LINKS = 16;
const MAX_BYTES = 1024 ** 3;

/** What one layer has to say about a path. Without an answer, the layers below decide. */
type Answer = "written" | "absent" | { link: string } | undefined;

/**
 * Writes the file that a container would see at `path` to `target`, and nothing else anywhere. False if there is none.
 * The top layer is read first, so those below the file are never downloaded.
 */
export async function copyOutOfImage(layers: Layer[], path: string, target: string, links = 0): Promise<boolean> {
  if (links > MAX_LINKS) return false;
  for (const layer of layers.toReversed()) {
    const answer = await askLayer(layer, path, target);
    if (typeof answer === "object") return copyOutOfImage(layers, answer.link, target, links + 1);
    if (answer) return answer === "written";
  }
  return false;
}

async function askLayer(layer: Layer, path: string, target: string): Promise<Answer> {
  const leadsThere = (other: string): boolean => `${path}/`.startsWith(posix.join(other, "/"));
  let answer: Answer;
  let isHidden = false;
  const isWanted = ({ path: name, type, linkpath = "", size }: ReadEntry): boolean => {
    const own = posix.resolve("/", name);
    const { dir, base } = posix.parse(own);
    const hidden = hiddenBy(base);
    if (hidden) isHidden ||= leadsThere(posix.join(dir, hidden));
    if (!leadsThere(own) || (type === "Directory" && own !== path)) return false;
    if (type === "SymbolicLink") answer = { link: posix.resolve(dir, linkpath, posix.relative(own, path)) };
    else if (type === "Link") answer = { link: posix.resolve("/", linkpath) };
    else answer = own === path && type.endsWith("File") && size <= MAX_BYTES ? "written" : "absent";
    return answer === "written";
  };
  const problems: string[] = [];
  const unpack = extract({
    cwd: posix.dirname(target),
    sync: true,
    preserveOwner: false,
    filter: (_name, entry) => "type" in entry && isWanted(entry),
    onReadEntry: (entry) => {
      entry.path = posix.basename(target);
    },
    onwarn: (code, message) => problems.push(`${code}: ${message}`),
  });
  await pipeline(await withoutZstd(layer), unpack).catch((error: Error) => {
    // An archive with no entries is a valid layer. One with invalid entries has also left warnings.
    if (!error.message.includes("Unrecognized archive format")) throw error;
  });
  if (problems.length > 0) throw new Error(`cannot unpack the layer ${layer.digest}: ${problems[0]}`);
  return answer ?? (isHidden ? "absent" : undefined);
}
