import { UsageError } from "./errors.ts";

/** An option in camel case, as the command line spells it. */
export const flagFor = (option: string): string => `--${option.replace(/[A-Z]/g, "-$&").toLowerCase()}`;

export function refuseEmpty(options: [name: string, value: unknown][]): void {
  const [empty] = options.find(([, value]) => value === "") ?? [];
  if (empty) throw new UsageError(`${flagFor(empty)} is empty`);
}
