import { CommanderError, Command as Program } from "commander";
import { UsageError } from "../../util/errors.ts";
import type { Context } from "./context.ts";
import { Flags } from "./flags.ts";
import { GoCommand } from "./go-command.ts";
import { type Command, commands, unsupportedCommands } from "./usage.ts";

export interface Invocation {
  command: Command;
  flags: Flags;
}

export async function dispatch(args: string[], context: Context): Promise<void> {
  const invocation = readCommandLine(args, context);
  if (!invocation) return;
  const { command, flags } = invocation;
  await (await command.load()).run(flags, context);
}

/** What the command line asks for, or nothing if that was help, which has then been printed. */
export function readCommandLine(
  args: string[],
  { env, print }: Pick<Context, "env" | "print">,
): Invocation | undefined {
  let invocation: Invocation | undefined;
  const program = new Program("func-ref")
    .description("The reference CLI for Knative functions.")
    .usage("COMMAND [flags]")
    .configureOutput({ writeOut: print, outputError: () => {} })
    .showSuggestionAfterError(false)
    .allowExcessArguments()
    .enablePositionalOptions()
    .exitOverride()
    .option("-v, --verbose", "Say more");

  for (const [name, command] of Object.entries(commands)) {
    const { summary, aliases = [], operands = [], flags } = command;
    const line = new GoCommand(name).copyInheritedSettings(program).description(summary).aliases(aliases);
    for (const operand of operands) line.argument(`[${operand}]`);
    for (const [flag, spec] of Object.entries(flags)) line.addFlag(flag, spec);
    line.addHelpText("after", "\nA flag can also be set by a variable: --some-flag is FUNC_SOME_FLAG.");
    line.action(() => {
      const extra = line.args[operands.length];
      if (extra !== undefined)
        throw new UsageError(`unexpected argument "${extra}"; a switch takes its value as --name=value`);
      invocation = { command, flags: new Flags(line.given, line.args, flags, env) };
    });
    program.addCommand(line);
  }
  program.action(() => program.outputHelp());

  try {
    program.parse(commandFirst(args), { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode !== 0) throw new UsageError(inUpstreamsWords(error));
  }
  return invocation;
}

/** As upstream, flags may come before the command, and `help X` and `--version` are other spellings. */
function commandFirst(args: string[]): string[] {
  if (args[0] === "help") return commandFirst([...args.slice(1), "--help"]);
  if (args[0] === "--version") return ["version"];
  const at = args.findIndex((arg) => !arg.startsWith("-"));
  const word = args[at];
  if (word === undefined) return args;
  if (Object.entries(commands).some(([name, { aliases }]) => name === word || aliases?.includes(word))) {
    return [word, ...args.toSpliced(at, 1)];
  }
  const fault = unsupportedCommands.includes(word)
    ? `the command "${word}" is not supported`
    : `unknown command "${word}"`;
  throw new UsageError(`${fault}; func-ref has ${Object.keys(commands).join(", ")}`);
}

// Only the flag's name is repeated: the value of a mistyped --password is still a password.
function inUpstreamsWords({ code, message }: CommanderError): string {
  const flag = /(?<=[' ])--[^\s'=]*/.exec(message)?.[0];
  if (code === "commander.optionMissingArgument") return `flag needs an argument: ${flag}`;
  if (code === "commander.unknownOption") return `unknown flag: ${/'(--[^'=]*|-.)/s.exec(message)?.[1]}`;
  return message.replace(/^error: /, "");
}
