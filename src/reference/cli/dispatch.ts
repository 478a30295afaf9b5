import { UsageError } from "../../process/errors.ts";
import type { Context } from "./context.ts";
import { Flags } from "./flags.ts";
import { table } from "./output.ts";
import { type Command, commands, unsupportedCommands } from "./usage.ts";

export async function dispatch(args: string[], context: Context): Promise<void> {
  if (args[0] === "help") return dispatch([...args.slice(1), "--help"], context);
  if (args[0] === "--version") return dispatch(["version"], context);
  const at = args.findIndex((arg) => !arg.startsWith("-"));
  const word = args[at];
  if (word === undefined) {
    new Flags(args, { help: { short: "h" }, verbose: { short: "v" } }, {});
    return context.print(overview());
  }

  const found = Object.entries(commands).find(([name, { aliases }]) => name === word || aliases?.includes(word));
  if (!found) {
    const fault = unsupportedCommands.includes(word)
      ? `the command "${word}" is not supported`
      : `unknown command "${word}"`;
    throw new UsageError(`${fault}; func-ref has ${Object.keys(commands).join(", ")}`);
  }
  const [name, command] = found;
  const flags = new Flags(args.toSpliced(at, 1), command.flags, context.env);
  if (flags.has("help")) return context.print(help(name, command));
  const extra = flags.operands[command.operand ? 1 : 0];
  if (extra !== undefined)
    throw new UsageError(`unexpected argument "${extra}"; a switch takes its value as --name=value`);
  await (await command.load()).run(flags, context);
}

function overview(): string {
  const rows = Object.entries(commands).map(([name, { summary }]) => ["", name, summary]);
  return `Usage: func-ref COMMAND [flags]\n\nThe reference CLI for Knative functions.\n\n${table(rows)}`;
}

function help(name: string, { summary, operand, flags }: Command): string {
  const rows = Object.entries(flags).flatMap(([flag, { short, value = "", help }]) =>
    help ? [["", `${short ? `-${short},` : "   "} --${flag} ${value}`, help]] : [],
  );
  const usage = `Usage: func-ref ${name}${operand ? ` [${operand}]` : ""} [flags]`;
  return `${usage}\n\n${summary}.\n\n${table(rows)}\nA flag can also be set by a variable: --some-flag is FUNC_SOME_FLAG.\n`;
}
