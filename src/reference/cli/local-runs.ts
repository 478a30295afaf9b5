// The directories in .func/runs, by which `invoke` finds a function that `run` has started.
import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { hasEnded, type Owner, thisOwner } from "../../process/owner.ts";
import { writeAtomically } from "../../util/files.ts";
import { temporaryDirectory } from "../temporary.ts";
import { refuseLink, stateDir } from "./local-function.ts";

interface Note extends Owner {
  /** Once the function is ready. */
  url?: string | undefined;
}

export interface RunDirectory extends AsyncDisposable {
  path: string;
  announce(url: string): Promise<void>;
}

const NOTE = "run.json";

/** Makes a directory for a run, and removes those of runs that were killed. */
export async function claimRunDirectory(dir: string): Promise<RunDirectory> {
  const runs = join(await stateDir(dir), "runs");
  await refuseLink(runs);
  await mkdir(runs, { recursive: true });
  for (const [path, note] of await notesIn(runs)) if (hasEnded(note)) await rm(path, { recursive: true, force: true });

  const own = await temporaryDirectory("run-", runs);
  const write = (note: Note): Promise<void> => writeAtomically({ [join(own.path, NOTE)]: JSON.stringify(note) });
  await write(thisOwner());
  return { ...own, announce: (url) => write({ ...thisOwner(), url }) };
}

/** The URL of the function that was started last on this machine, and still runs. */
export async function localUrl(dir: string): Promise<string | undefined> {
  return (await notesIn(join(dir, ".func", "runs")))
    .map(([, note]) => note)
    .filter((note) => note.url && note.machine === hostname() && !hasEnded(note))
    .sort((a, b) => b.startedAt - a.startedAt)[0]?.url;
}

/** Upstream's func keeps its runs here too, without a note. */
async function notesIn(runs: string): Promise<[path: string, note: Note][]> {
  const found: [string, Note][] = [];
  for (const name of await readdir(runs).catch(() => [])) {
    const note: Note | undefined = await readFile(join(runs, name, NOTE), "utf8")
      .then(JSON.parse)
      .catch(() => undefined);
    if (note) found.push([join(runs, name), note]);
  }
  return found;
}
