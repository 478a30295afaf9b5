// A base that has run before: whether it compares, and whether its subjects can run again.

import { subjectRoles } from "../contract/requirement.ts";
import { readReport } from "../report/store.ts";
import { SUBJECTS } from "../report/wording.ts";
import type { BaseOptions } from "../run/base.ts";
import { catalogueDigest } from "../run/catalogue.ts";
import { stampOf } from "../run/origin.ts";
import type { Target } from "../run/target.ts";
import { SUBJECT_FLAGS, type SubjectChoice } from "../subjects/subjects.ts";
import { UsageError } from "../util/errors.ts";
import { firstLine, printable } from "../util/text.ts";
import type { Report } from "../verdict/schema.ts";

export interface StoredBase {
  /** Absent, with the reason, if the base has to run again. */
  report?: Report | undefined;
  whyUnfit?: string | undefined;
  /** Absent, with the reason, if it cannot. */
  choice?: SubjectChoice | undefined;
  whyGone?: string | undefined;
}

/** `named` are the base's subjects as the flags give them. Where those differ from `head`, they win over the report. */
export async function openBase(
  dir: string,
  { kind }: Target,
  named: SubjectChoice & BaseOptions,
  head: SubjectChoice,
): Promise<StoredBase> {
  const report = await readReport(dir);
  const { madeWith, environment, error } = report;
  const whyUnfit =
    (error !== undefined && `it did not finish: ${printable(firstLine(error))}`) ||
    (environment.kind !== kind && `it ran on ${printable(environment.kind)}, and this review runs on ${kind}`) ||
    (report.runtime !== head.runtime && "its --runtime is not that of this review") ||
    (madeWith?.scenarios !== (await catalogueDigest()) && "its scenarios are of another version of func-conformance") ||
    undefined;

  const choice: SubjectChoice = {};
  let whyGone: string | undefined;
  for (const flag of SUBJECT_FLAGS) {
    const isNamed =
      `base${flag[0]?.toUpperCase()}${flag.slice(1)}` in named || (named[flag] !== head[flag] && flag !== "mutant");
    const stored = madeWith?.flags[flag];
    Object.assign(choice, { [flag]: isNamed || !madeWith ? named[flag] : stored?.value });
    if (!isNamed && stored?.stamp && stored.stamp !== (await stampOf(stored.value)))
      whyGone ??= `${printable(stored.value)} has changed or gone since`;
  }
  // A report has no flag for an operator that was there already.
  choice.operatorInstalled = choice.operator || choice.operatorImage ? undefined : named.operatorInstalled;
  if (!madeWith && !Object.keys(named).some((flag) => /^base(?!Report|line)/.test(flag)))
    whyGone = "its report does not say where they are";
  if (whyUnfit && whyGone) {
    throw new UsageError(
      `${dir} cannot be the base, since ${whyUnfit}. Its subjects cannot run again, since ${whyGone}. ` +
        "Name them with the --base- flags, or run the base again",
    );
  }
  return { report: whyUnfit ? undefined : report, whyUnfit, choice: whyGone ? undefined : choice, whyGone };
}

/** Whatever another program does differently would pass for chance in the base. */
export function whyAnother(stored: Pick<Report, "subjects">, again: Pick<Report, "subjects">): string | undefined {
  const role = subjectRoles.find((each) => stored.subjects[each].version !== again.subjects[each].version);
  if (!role) return undefined;
  const [was, is] = [stored, again].map(({ subjects }) => subjects[role].version);
  return `the base's report is of the ${SUBJECTS[role]} ${was}, but the one that ran for it is ${is}`;
}
