// What subjects left in images and on disk.

import { attempt, groupBy, isPlainObject } from "es-toolkit";
import { parse } from "yaml";
import type { EntryOf, FileList } from "../../record/entries.ts";
import { type FactSheet, keyOf, type Thing } from "./fact.ts";
import { ORDER } from "./fields.ts";

/** What git, Go and pip keep for themselves differs in every clone and every build. */
const THIRD_PARTIES = /(?:^|\/)(?:\.git\/(?!config$).|go\/telemetry\/)|\.dist-info\/RECORD$/;

export function addImages(sheet: FactSheet, images: EntryOf<"image">[]): void {
  for (const [instance, same] of Object.entries(groupBy(images, ({ name }) => sheet.steady(name)))) {
    const thing = { area: "stored", topic: "Image", instance } as const;
    sheet.histories(
      thing,
      same.map(({ config, annotations, corrupt }) => [{ ...(config as object), annotations, corrupt }]),
    );
    addFiles(
      sheet,
      { ...thing, topic: "Files of an image" },
      same.map(({ files }) => files),
    );
  }
}

export function addLeftFiles(sheet: FactSheet, lists: EntryOf<"files">[]): void {
  for (const [instance, same] of Object.entries(groupBy(lists, ({ dir }) => sheet.steady(dir)))) {
    const [{ owner, place }] = same as [EntryOf<"files">];
    const topic = `Files in the ${owner === "cli" ? "CLI" : "operator"}'s ${place}`;
    // An operator may be in the middle of a pass when its directories are listed.
    addFiles(
      sheet,
      { area: "stored", topic, instance, isTimed: owner === "operator" },
      same.map(({ files }) => files),
    );
  }
}

function addFiles(sheet: FactSheet, place: Thing, lists: FileList[]): void {
  const thing = { ...place, isOfFile: true };
  const entries = lists.flatMap((files) => Object.entries(files)).filter(([path]) => !THIRD_PARTIES.test(path));
  for (const [name, same] of Object.entries(groupBy(entries, ([path]) => `/${sheet.steady(`./${path}`).slice(2)}`))) {
    const path = name.match(/[^/]+\/?/g) ?? [];
    const files = same.map(([, file]) => file);
    sheet.histories(
      thing,
      files.map(({ mode, target, credentials }) => [{ mode, target, credentials }]),
      path,
    );
    // A login is new in each run, and so is whatever is named after its own digest.
    if (name.endsWith("<hash>")) continue;
    const fixed = files.filter(({ text, credentials }) => text === undefined && !credentials);
    sheet.exactly(
      thing,
      [...path, "digest"],
      fixed.flatMap(({ digest }) => digest ?? []),
    );
    const file = { ...place, topic: path.at(-1) ?? "", instance: place.instance + name, partOf: keyOf(thing, path) };
    const texts = files.flatMap(({ text }) => text ?? []);
    if (texts.length > 0) addTexts(sheet, file, texts);
  }
}

function addTexts(sheet: FactSheet, thing: Thing, texts: string[]): void {
  const documents = texts.map((text) =>
    /\.(?:yaml|json)$/.test(thing.topic) ? attempt(() => parse(text, { logLevel: "error" }))[1] : undefined,
  );
  const isData = documents.every(isPlainObject);
  if (isData)
    sheet.histories(
      thing,
      documents.map((document) => [document]),
    );
  for (const text of texts) {
    if (isData) sheet.lines({ ...thing, area: "wording" }, text.match(/^\s*#.*/gm)?.join("\n") ?? "");
    else sheet.lines(thing, text);
  }
  if (!isData)
    sheet.exactly(
      thing,
      [ORDER],
      texts.map((text) => text.split("\n").map(sheet.steady).join("\n")),
    );
}
