// The two sides of a command that compares: the base, and what is to replace it.

import { REFERENCE } from "../subjects/reference.ts";
import { isFuncUtilsImage, isRelease } from "../subjects/releases/names.ts";
import type { SubjectChoice } from "../subjects/subjects.ts";
import { UsageError } from "../util/errors.ts";
import { refuseEmpty } from "../util/flags.ts";
import type { PlanOptions } from "./options.ts";

type Replaceable = Exclude<keyof SubjectChoice, "operatorInstalled" | "runtime">;

/** The `--base-` flags, in camel case. */
export type BaseOptions = { [Name in Replaceable as `base${Capitalize<Name>}`]?: string | undefined };

export interface Sides<Options> {
  base: Options;
  head: Options;
}

/** A subject with no `--base-` flag is the same on both sides. A mutant is a change, so the base never inherits it. */
export function sidesOf<Options extends PlanOptions & BaseOptions>(options: Options): Sides<Options> {
  const { baseCli, baseOperator, baseOperatorImage, baseOperatorManifest, baseOperatorCli, baseFuncUtil } = options;
  refuseEmpty(Object.entries(options).filter(([name]) => name.startsWith("base")));
  // A variable that is empty in a CI job must not pass for a change that does no harm.
  if (options.mutant === undefined && !Object.keys(options).some((flag) => /^base[A-Z]/.test(flag)))
    throw new UsageError("this command needs a base: name it with --base-cli, --base-operator or another --base- flag");
  if (baseOperator && baseOperatorImage)
    throw new UsageError("give only one of --base-operator and --base-operator-image");

  const base: Options = { ...options, config: options.baseConfig ?? options.config, mutant: options.baseMutant };
  if (baseCli) {
    base.cli = baseCli;
    if (options.operatorCli === options.cli && options.cli) base.operatorCli = baseCli;
    if (isRelease(baseCli) && !isFuncUtilsImage(base.funcUtil)) base.funcUtil = undefined;
  }
  if (baseOperator ?? baseOperatorImage) {
    Object.assign(base, { operator: baseOperator, operatorImage: baseOperatorImage, operatorInstalled: undefined });
    if (isRelease(baseOperator) || baseOperator === REFERENCE.operator) base.operatorManifest = undefined;
  }
  base.operatorManifest = baseOperatorManifest ?? base.operatorManifest;
  base.operatorCli = baseOperatorCli ?? base.operatorCli;
  base.funcUtil = baseFuncUtil ?? base.funcUtil;
  return { base: withReference(base), head: withReference(options) };
}

function withReference<Options extends SubjectChoice>(options: Options): Options {
  const unless = (reference: string, subject: string | undefined): string | undefined =>
    subject === reference ? undefined : subject;
  return {
    ...options,
    cli: unless(REFERENCE.cli, options.cli),
    operatorCli: unless(REFERENCE.cli, options.operatorCli),
    operator: unless(REFERENCE.operator, options.operator),
  };
}
