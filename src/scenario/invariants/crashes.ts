import { groupBy } from "es-toolkit";
import { CRASH_LINE, type Owner } from "../../contract/failure.ts";
import { indent } from "../../util/text.ts";
import type { Violation } from "../../verdict/results.ts";
import { type Invariant, violation } from "./invariant.ts";

/** How the runtimes end a crash: Go with its stack and exit code 2, and Node with its version. */
const GO_STACK = /^goroutine \d+ \[running\]:$/m;
const NODE_END = /\nNode\.js v[\d.]+\s*$/;
/** controller-runtime recovers from a reconciler's panic, and logs it with these words. */
const RECOVERED = /Observed a panic.*?(?:"panic": ?"([^"]*)"|in reconciler: ([^\t"]*))/;

export const noCrash: Invariant = {
  id: "no-crash",
  title: "No CLI, pipeline step or pass of the operator ends in a panic or an uncaught error",
  level: "must",
  basis: "expected",
  source: "Go's code review comments, Don't Panic: errors are returned",
  judges: ["cli", "operator", "operatorCli"],
  harm: "outage",
  reach: "scenario",
  applies: ({ session: { record } }) => record.from("exit").length + record.from("operator").length > 0,
  check: ({ session: { record } }) => {
    const steps = record.from("container").filter(({ container }) => container.includes("/step-"));
    return [
      ...record.from("exit").flatMap(({ by, args, code, stdout, stderr }) => {
        // A CLI may also quote the crash of a function or a step.
        const output = stderr || stdout;
        const isOwn = (code === 2 && GO_STACK.test(output)) || (code === 1 && NODE_END.test(output));
        return isOwn ? crash(`${by === "cli" ? "" : "the operator's "}func ${args[0]}`, by, output) : [];
      }),
      ...Object.entries(groupBy(steps, ({ container }) => container)).flatMap(([container, chunks]) => {
        const output = chunks.map(({ text }) => text).join("");
        return GO_STACK.test(output) ? crash(container.replace(/.*\//, "a build's "), "pair", output) : [];
      }),
      ...record.from("operator").flatMap(({ text }) => {
        const [found, inField, inMessage] = RECOVERED.exec(text) ?? [];
        const cause = found && withFrame(inField ?? inMessage ?? "", text.replaceAll("\\n", "\n"));
        return found
          ? violation("a pass of the operator", "operator", `A pass of the operator panicked: ${cause}`, { cause })
          : [];
      }),
    ];
  },
};

function crash(place: string, owner: Owner, output: string): Violation {
  const line = CRASH_LINE.exec(output)?.[0] ?? "an uncaught error";
  const end = indent(output.slice(output.indexOf(line)).split("\n").slice(0, 14).join("\n"));
  return violation(place, owner, `${place} crashed: ${line}\n\n${end}`, {
    cause: withFrame(line, output.split(GO_STACK)[1] ?? ""),
  });
}

/** Every nil pointer has the same words, so the function that met it is part of the cause. */
function withFrame(words: string, stack: string): string {
  // Above the call of panic stands only the code that recovered from it.
  const frames =
    stack
      .split(/^panic\(.*$/m)
      .at(-1)
      ?.match(/^[\w./-]+\.\S+(?=\(.*\)$)/gm) ?? [];
  const frame = frames.find((name) => !name.startsWith("runtime."));
  return frame ? `${words} in ${frame}` : words;
}
