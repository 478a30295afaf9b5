import { parseArgs } from "node:util";
import { UsageError } from "../../process/errors.ts";
import type { Env } from "../../process/group.ts";

export interface FlagSpec {
  short?: string;
  /** Names the value in the help. A flag without one is a switch, which takes a value only after `=`. */
  value?: string;
  help?: string;
  /** Another flag that this one is a spelling of. */
  aliasOf?: string;
  /** Why one of upstream's flags is refused. */
  unsupported?: string;
}

/** A command line as upstream reads it: a flag wins over its FUNC_* variable, and `--push=false` is a switch. */
export class Flags {
  readonly operands: string[] = [];
  readonly #given = new Map<string, string[]>();
  readonly #specs: Record<string, FlagSpec>;
  readonly #env: Env;

  constructor(args: string[], specs: Record<string, FlagSpec>, env: Env) {
    this.#specs = specs;
    this.#env = env;
    const options = Object.fromEntries(
      Object.entries(specs).map(([name, { short, value }]) => [
        name,
        { type: value ? ("string" as const) : ("boolean" as const), ...(short ? { short } : {}) },
      ]),
    );
    const long = (arg: string): string => {
      const name = Object.keys(specs).find((candidate) => arg.startsWith(`-${specs[candidate]?.short ?? ""}=`));
      return name && arg[2] === "=" ? `--${name}${arg.slice(2)}` : arg;
    };
    for (const token of parseArgs({ args: args.map(long), options, strict: false, tokens: true }).tokens) {
      if (token.kind === "positional") this.operands.push(token.value);
      if (token.kind !== "option") continue;
      const spec = Object.hasOwn(specs, token.name) ? specs[token.name] : undefined;
      if (!spec) throw new UsageError(`unknown flag: ${token.rawName}`);
      if (spec.value && token.value === undefined) throw new UsageError(`flag needs an argument: ${token.rawName}`);
      const value = token.value ?? "true";
      if (spec.unsupported && value && parseBoolean(value) !== false) {
        throw new UsageError(`--${token.name} is not supported: ${spec.unsupported}`);
      }
      const name = spec.aliasOf ?? token.name;
      this.#given.set(name, [...this.all(name), value]);
    }
  }

  /** Whether it is on the command line itself. */
  has(name: string): boolean {
    return this.#given.has(name);
  }

  /** Every value on the command line. */
  all(name: string): string[] {
    return this.#given.get(name) ?? [];
  }

  /** An empty value on the command line stays "", which clears a saved setting. */
  text(name: string): string | undefined {
    const variable = name in this.#specs ? this.#env[`FUNC_${name.toUpperCase().replaceAll("-", "_")}`] : undefined;
    return this.all(name).at(-1) ?? (variable || undefined);
  }

  boolean(name: string): boolean | undefined {
    const text = this.text(name);
    const value = text === undefined ? undefined : parseBoolean(text);
    if (text !== undefined && value === undefined)
      throw new UsageError(`--${name} takes true or false, and not "${text}"`);
    return value;
  }

  /** One of the choices, of which the first is the default. */
  choice<const Choice extends string>(name: string, choices: readonly [Choice, ...Choice[]]): Choice {
    const text = (this.text(name) || choices[0]) as Choice;
    if (!choices.includes(text))
      throw new UsageError(`--${name} "${text}" is not supported; use ${choices.join(", ")}`);
    return text;
  }
}

/** Go's spellings. */
export function parseBoolean(text: string): boolean | undefined {
  if (/^(1|t|true)$/i.test(text)) return true;
  return /^(0|f|false)$/i.test(text) ? false : undefined;
}
