import type { Entry, EntryOf } from "../../record/entries.ts";
import { FactSheet, type Facts } from "./fact.ts";
import { addImages, addLeftFiles } from "./files.ts";
import { addObjects, isRetrying } from "./objects.ts";
import { addAnswers, addCalls, addLogs } from "./programs.ts";
import { addApiRequests, addGitRequests, addRegistryRequests } from "./requests.ts";
import { steadier } from "./steady.ts";

/** `versions` are those that the subjects give themselves, which differ between any two builds. */
export function factsOf(entries: Entry[], versions: string[] = []): Facts {
  const from = <Source extends Entry["source"]>(source: Source): EntryOf<Source>[] =>
    entries.filter((entry): entry is EntryOf<Source> => entry.source === source);
  const sheet = new FactSheet(steadier(entries, versions), isRetrying(from("object")));
  addObjects(sheet, from("object"), from("api"));
  addImages(sheet, from("image"));
  addLeftFiles(sheet, from("files"));
  addCalls(sheet, from("call"), from("exit"));
  addAnswers(sheet, from("http"));
  addApiRequests(sheet, from("api"));
  addGitRequests(sheet, from("git"));
  addRegistryRequests(sheet, from("registry"));
  addLogs(sheet, from("operator"), from("container"));
  return sheet.facts;
}
