import { createReadStream, existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, UsageError } from "../util/errors.ts";
import { validate, writeAtomically } from "../util/files.ts";
import { readInput } from "../util/input-file.ts";
import { cut, printable } from "../util/text.ts";
import { type Results, reportSchema, type Timeline, timelineSchema, timelinesSchema } from "../verdict/schema.ts";
import { renderHtml } from "./html.ts";
import { renderJunit } from "./junit.ts";
import { PageTimelines } from "./timelines.ts";

const MIB = 2 ** 20;
/** In bytes. A timelines.json that is larger than `readWhole` is read one timeline at a time. */
const LIMITS = { report: 256 * MIB, readWhole: 8 * MIB, timeline: 32 * MIB, depth: 20 };

/** Writes report.json, junit.xml, report.html, and the timelines.json from which a merge rebuilds the page. */
export async function writeReports(
  { timelines, ...results }: Results & { timelines: Iterable<Timeline> | AsyncIterable<Timeline> },
  dir: string,
): Promise<void> {
  const page = new PageTimelines(results);
  async function* timelinesJson(): AsyncGenerator<string> {
    yield `{"schemaVersion":${results.schemaVersion},"startedAt":"${results.startedAt}","timelines":[`;
    let separator = "";
    for await (const timeline of timelines) {
      page.add(timeline);
      yield separator + JSON.stringify(timeline);
      separator = ",";
    }
    yield "]}\n";
  }
  await writeAtomically({
    [join(dir, "timelines.json")]: timelinesJson(),
    [join(dir, "report.html")]: () => renderHtml({ ...results, timelines: page.all }),
    [join(dir, "junit.xml")]: renderJunit(results),
    [join(dir, "report.json")]: `${JSON.stringify(results, null, 2)}\n`,
  });
}

export async function readResults(dir: string): Promise<Results> {
  const file = join(dir, "report.json");
  return validate(reportSchema, await readJson(file), file, "a func-conformance report");
}

/** The timelines beside a report.json, in bounded memory however many they are. */
export async function* readTimelines(dir: string, results: Results): AsyncGenerator<Timeline> {
  const file = join(dir, "timelines.json");
  const large = existsSync(file) && (await stat(file)).size > LIMITS.readWhole;
  const rest = large ? yield* streamTimelines(file) : await readJson(file);
  const { startedAt, timelines } = validate(timelinesSchema, rest, file, "a run's timelines");
  if (startedAt !== results.startedAt) {
    throw new UsageError(`${file} is from another run than the report.json beside it`);
  }
  yield* timelines;
}

/** Yields the timelines, and returns the rest of the file. */
async function* streamTimelines(file: string): AsyncGenerator<Timeline, unknown> {
  const { JSONParser, TokenType } = await import("@streamparser/json");
  const parser = new JSONParser({ paths: ["$.schemaVersion", "$.startedAt", "$.timelines.*"], keepStack: false });
  const rest: Record<string, unknown> = { timelines: [] };
  const parsed: unknown[] = [];
  let [pending, depth] = [0, 0];
  parser.onToken = ({ token }): void => {
    if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) depth--;
    if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) depth++;
    if (depth > LIMITS.depth) throw new Error(`it is nested more than ${LIMITS.depth} deep`);
  };
  parser.onValue = ({ key, value, stack }): void => {
    pending = 0;
    if (stack.length > 1) parsed.push(value);
    else rest[String(key)] = value;
  };
  try {
    for await (const chunk of createReadStream(file)) {
      pending += chunk.length;
      if (pending > LIMITS.timeline)
        throw new Error(`a timeline is larger than the limit of ${LIMITS.timeline / MIB} MiB`);
      parser.write(chunk);
      for (const value of parsed.splice(0)) yield validate(timelineSchema, value, file, "a run's timelines");
    }
    if (!parser.isEnded) throw new Error("it ends too early");
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new UsageError(`cannot read ${file}: ${cut(printable(messageOf(error)), 300)}`);
  }
  return rest;
}

async function readJson(file: string): Promise<unknown> {
  if (!existsSync(file)) throw new UsageError(`${file} does not exist; expected a whole --report-dir of a run`);
  const text = await readInput(file, LIMITS.report / 1024);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new UsageError(`${file} is not JSON: ${printable(messageOf(error))}`);
  }
}
