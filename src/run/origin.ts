// What a run was made with, so that a later command can tell whether it compares, and can run its subjects again.

import { stat } from "node:fs/promises";
import { isAbsolute } from "node:path";
import { isRelease } from "../subjects/releases/names.ts";
import { SUBJECT_FLAGS } from "../subjects/subjects.ts";
import type { MadeWith } from "../verdict/schema.ts";
import { catalogueDigest } from "./catalogue.ts";
import type { Plan } from "./plan.ts";

export async function madeWith({ options, choice }: Plan): Promise<MadeWith> {
  const flags: MadeWith["flags"] = {};
  for (const flag of SUBJECT_FLAGS.filter((name) => options[name] !== undefined)) {
    const isFetched = isRelease(options[flag]) || (flag === "funcUtil" && choice.funcUtils !== undefined);
    const value = (isFetched ? options[flag] : choice[flag]) ?? "";
    flags[flag] = { value, stamp: await stampOf(value) };
  }
  return { scenarios: await catalogueDigest(), flags };
}

/** It changes when a file is built again. Reading four large programs whole would add seconds to every run. */
export async function stampOf(file: string): Promise<string | undefined> {
  const stats = isAbsolute(file) ? await stat(file).catch(() => undefined) : undefined;
  return stats && `${stats.size} bytes, ${stats.mtime.toISOString()}`;
}
