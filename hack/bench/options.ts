import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { messageOf, UsageError } from "../../src/util/errors.ts";

/** Runs have a working directory of their own, so these are made absolute. */
const PATHS = [
  "operator",
  "operator-manifest",
  "operator-cli",
  "func-util",
  "pair-cli",
  "pair-func-util",
  "pair-operator",
  "pair-operator-manifest",
  "pair-config",
  "base-cli",
  "base-func-util",
  "base-operator",
  "base-operator-manifest",
  "base-config",
  "base-report",
  "changes",
  "report",
] as const;
const TEXTS = ["pair-operator-image", "sample", "rounds", "keep-reports"] as const;

export type Flag = (typeof PATHS)[number] | (typeof TEXTS)[number];
export type Options = Partial<Record<Flag, string>>;

export function parseCommandLine(args: string[]): { named: string[]; options: Options } {
  const { positionals, values: options } = parse(args);
  for (const [flag, value] of Object.entries(options)) if (value === "") throw new UsageError(`--${flag} is empty`);
  if (options.rounds !== undefined && !/^[1-9]\d*$/.test(options.rounds))
    throw new UsageError(`--rounds must be a whole number above 0, not "${options.rounds}"`);
  for (const flag of PATHS) {
    const path = options[flag];
    if (path === undefined) continue;
    if (!existsSync(path)) throw new UsageError(`--${flag}: there is no "${path}"`);
    options[flag] = resolve(path);
  }
  return { named: positionals, options };
}

function parse(args: string[]): { positionals: string[]; values: Options } {
  const options = Object.fromEntries([...PATHS, ...TEXTS].map((flag) => [flag, { type: "string" } as const]));
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

/** Arguments for `run`, from the flags that have a value. */
export function asFlags(values: Record<string, string | undefined>): string[] {
  return Object.entries(values).flatMap(([flag, value]) => (value === undefined ? [] : [`--${flag}`, value]));
}
