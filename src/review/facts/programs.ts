// How the subjects' programs were called, and what they and the functions said.

import { attempt, groupBy, isPlainObject } from "es-toolkit";
import type { EntryOf } from "../../record/entries.ts";
import type { FactSheet, Thing } from "./fact.ts";

type Exit = EntryOf<"exit">;

/** A frame of Go's or Node's, which changes with any refactoring. */
const STACK_FRAME =
  /^\s*(?:at .+:\d+:\d+\)?|(?:created by )?[\w./-]+\.[\w.()*[\]-]+(?:\(.*\))?(?: in goroutine \d+)?|\S+\.(?:go|s):\d+.*)$/;

/** The same frames as one field of a line of zap's. */
const STACK_FIELD = /"stacktrace": ?"(?:[^"\\]|\\.)*"?/g;

/** func prints one of these for every ten seconds that a build takes. */
const PATIENCE = /^(?:(?:Yes, s|S)till building|Don't give up on me|This is taking a while)$/;

export function addCalls(sheet: FactSheet, calls: EntryOf<"call">[], exits: Exit[]): void {
  const commandOf = ({ args }: Pick<Exit, "args">): string => `func ${args[0] ?? ""}`.trim();
  const own = exits.filter(({ by }) => by === "cli");
  for (const [line, same] of Object.entries(groupBy(own, ({ args }) => sheet.steady(`func ${args.join(" ")}`)))) {
    // Calls that overlap end in any order, so only those that follow one another are told apart.
    const starts = calls.filter(({ pid }) => same.some((exit) => exit.pid === pid));
    const overlap = same.some((exit, index) => (starts[index + 1]?.time ?? Infinity) < exit.time);
    for (const [index, together] of (overlap ? [same] : same.map((exit) => [exit])).entries()) {
      const thing = {
        topic: commandOf(same[0] ?? { args: [] }),
        instance: index === 0 ? line : `${line} (call ${index + 1})`,
      };
      sheet.histories(
        { ...thing, area: "actions" },
        together.map(({ code }) => [code]),
        ["exit code"],
      );
      addOutput(sheet, thing, together);
    }
  }

  // An operator calls as often as it passes, so its calls of one command are taken together.
  const driven = <T extends Pick<Exit, "by" | "args">>(all: T[]): [string, T[]][] =>
    Object.entries(
      groupBy(
        all.filter(({ by }) => by === "operatorCli"),
        (call) => `The operator's ${commandOf(call)}`,
      ),
    );
  for (const [topic, same] of driven(calls)) {
    sheet.sightings(
      { area: "actions", topic },
      same.map(({ args }) => [flagsOf(args.slice(1))]),
    );
    sheet.count({ area: "actions", topic }, "calls", same.length);
  }
  for (const [topic, same] of driven(exits)) {
    sheet.sightings(
      { area: "actions", topic },
      same.map(({ code }) => [code]),
      ["exit code"],
    );
    addOutput(sheet, { topic }, same);
  }
}

/** By flag, since the order of flags means nothing. */
function flagsOf(args: string[]): Record<string, string> {
  const flags = new Map<string, string[]>();
  let name = "(arguments)";
  for (const arg of args) {
    const [, flag, value] = /^(--?[a-z][\w-]*)(?:=(.*))?$/is.exec(arg) ?? [arg, undefined, arg];
    name = flag ?? name;
    flags.set(name, [...(flags.get(name) ?? []), ...(value === undefined ? [] : [value])]);
    if (value !== undefined) name = "(arguments)";
  }
  return Object.fromEntries([...flags].map(([flag, values]) => [flag, values.join(" ")]));
}

function addOutput(sheet: FactSheet, thing: Omit<Thing, "area">, exits: Exit[]): void {
  const documents = exits.flatMap(({ stdout }) => documentIn(stdout));
  sheet.sightings(
    { ...thing, area: "actions" },
    documents.map((document) => [document]),
    ["JSON"],
  );
  for (const { stdout, stderr } of exits) {
    if (documentIn(stdout).length === 0) addText(sheet, { ...thing, topic: `${thing.topic}, stdout` }, stdout);
    addText(sheet, { ...thing, topic: `${thing.topic}, stderr` }, stderr);
  }
}

function addText(sheet: FactSheet, thing: Omit<Thing, "area">, text: string): void {
  const lines = text
    .split("\n")
    .filter((line) => !PATIENCE.test(line))
    .map((line) => line.replace(STACK_FIELD, '"stacktrace"'));
  const hasTrace = lines.some((line) => /^\s+(?:\S+\.go:\d+|at .+:\d+:\d+)/.test(line));
  sheet.lines({ ...thing, area: "wording" }, lines.filter((line) => !hasTrace || !STACK_FRAME.test(line)).join("\n"));
}

function documentIn(text: string): [unknown] | [] {
  const [, value] = attempt(() => JSON.parse(text));
  return isPlainObject(value) || Array.isArray(value) ? [value] : [];
}

export function addLogs(sheet: FactSheet, operator: EntryOf<"operator">[], containers: EntryOf<"container">[]): void {
  addText(sheet, { topic: "The operator's log" }, operator.map(({ text }) => text).join("\n"));
  // A pipeline's steps run a subject's code, and a function does not. Their output comes in pieces that end anywhere.
  const steps = containers.filter(({ container }) => container.includes("/step-"));
  for (const [container, pieces] of Object.entries(groupBy(steps, (piece) => piece.container))) {
    const topic = `The log of ${container.split("/").at(-1)}`;
    addText(sheet, { topic }, pieces.map(({ text }) => text).join(""));
  }
}

export function addAnswers(sheet: FactSheet, calls: EntryOf<"http">[]): void {
  for (const [instance, same] of Object.entries(
    groupBy(calls, ({ method, url }) => sheet.steady(`${method} ${url}`)),
  )) {
    const answers = same.map(({ status, body }) => ({ status, body: documentIn(body)[0] ?? body }));
    sheet.histories({ area: "actions", topic: "An answer over HTTP", instance }, [answers]);
  }
}
