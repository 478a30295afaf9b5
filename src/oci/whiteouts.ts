// How a layer removes what the layers below it have.

const PREFIX = ".wh.";
const OPAQUE = ".wh..wh..opq";

/** The name of the file that hides its neighbour of this name. */
export function whiteoutOf(name: string): string {
  return PREFIX + name;
}

/** What a file of this name hides in its directory: one neighbour, or `.` for all of them. Nothing if it is no whiteout. */
export function hiddenBy(name: string): string | undefined {
  if (name === OPAQUE) return ".";
  return name.startsWith(PREFIX) ? name.slice(PREFIX.length) : undefined;
}
