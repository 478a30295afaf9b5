import type { Env } from "../../process/group.ts";
import { UsageError } from "../../util/errors.ts";
import { goBoolean } from "../../util/go-formats.ts";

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

/** A flag on the command line, by the long name that it was given under. */
export interface Given {
  name: string;
  value: string;
}

/** What a command was given. A flag wins over its FUNC_* variable. */
export class Flags {
  readonly operands: string[];
  readonly #given: Given[];
  readonly #specs: Record<string, FlagSpec>;
  readonly #env: Env;

  constructor(given: Given[], operands: string[], specs: Record<string, FlagSpec>, env: Env) {
    this.operands = operands;
    this.#given = given;
    this.#specs = specs;
    this.#env = env;
  }

  /** Whether it is on the command line itself. */
  has(name: string): boolean {
    return this.all(name).length > 0;
  }

  /** Every value on the command line. */
  all(name: string): string[] {
    const spells = (flag: Given): boolean => flag.name === name || this.#specs[flag.name]?.aliasOf === name;
    return this.#given.filter(spells).map(({ value }) => value);
  }

  /** An empty value on the command line stays "", which clears a saved setting. */
  text(name: string): string | undefined {
    const variable = Object.entries(this.#specs)
      .filter(([flag, { aliasOf }]) => flag === name || aliasOf === name)
      .map(([flag]) => this.#env[`FUNC_${flag.toUpperCase().replaceAll("-", "_")}`])
      .find(Boolean);
    return this.all(name).at(-1) ?? (variable || undefined);
  }

  boolean(name: string): boolean | undefined {
    const text = this.text(name);
    const value = text === undefined ? undefined : goBoolean(text);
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
