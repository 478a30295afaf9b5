import { lstat, readFile, stat } from "node:fs/promises";
import { basename } from "node:path";
import { decodeText } from "../../util/decode.ts";
import { messageOf, UsageError } from "../../util/errors.ts";

const MAX_BYTES = 1024 * 1024;

/** The text of one of a function's settings files, or "" when there is none. A link is followed. */
export async function readOptional(file: string): Promise<string> {
  if (!(await lstat(file).catch(() => undefined))) return "";
  const target = await stat(file).catch(() => undefined);
  if (!target?.isFile()) throw new UsageError(`${basename(file)} is neither a file nor a link to one`);
  if (target.size > MAX_BYTES) throw new UsageError(`${basename(file)} is larger than 1 MiB`);
  const bytes = await readFile(file);
  try {
    return decodeText(bytes);
  } catch (error) {
    throw new UsageError(`${basename(file)} ${messageOf(error)}`);
  }
}
