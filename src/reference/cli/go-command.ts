import { Command, Option, type ParseOptionsResult } from "commander";
import { UsageError } from "../../util/errors.ts";
import { goBoolean } from "../../util/go-formats.ts";
import type { FlagSpec, Given } from "./flags.ts";

/**
 * A command that also takes the two forms that Go's programs do and commander does not: `--push=false` and `-n=team`.
 * An optional value would swallow the operand in `describe -v hello`, so each switch has a hidden twin for its value.
 */
export class GoCommand extends Command {
  readonly given: Given[] = [];

  addFlag(name: string, { short, value, help, unsupported }: FlagSpec): void {
    const record = (text = "true"): void => {
      if (unsupported && text && goBoolean(text) !== false) {
        throw new UsageError(`--${name} is not supported: ${unsupported}`);
      }
      this.given.push({ name, value: text });
    };
    const flags = `${short ? `-${short}, ` : ""}--${name}${value ? ` <${value}>` : ""}`;
    this.addOption(new Option(flags, help).hideHelp(!help).argParser(record));
    if (!value) this.addOption(new Option(`${twinOf(`--${name}`)} <BOOL>`).hideHelp().argParser(record));
  }

  override parseOptions(args: string[]): ParseOptionsResult {
    const find = (flag = ""): Option | undefined =>
      this.options.find(({ short, long }) => [short, long].includes(flag));
    let [isValue, ended] = [false, false];
    const respelled = args.map((arg) => {
      const literal = isValue || ended;
      ended ||= !literal && arg === "--";
      isValue = !literal && Boolean(find(arg)?.required);
      const [, flag, text] = /^(-[^=]+)=(.*)$/s.exec(arg) ?? [];
      const option = literal ? undefined : find(flag);
      return option?.long ? `${option.required ? option.long : twinOf(option.long)}=${text}` : arg;
    });
    return super.parseOptions(respelled);
  }
}

function twinOf(long: string): string {
  return `${long}:value`;
}
