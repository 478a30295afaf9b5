// Which listed defect of upstream's a miss is.

import type { SubjectRole } from "../contract/requirement.ts";
import { listedFor } from "../verdict/defects.ts";
import type { ListedDefect } from "../verdict/listed-defect.ts";
import { includesAll } from "./choices.ts";
import type { Miss } from "./trial.ts";

export interface Known {
  defect: ListedDefect;
  /** The choices that bring it about. There are none for a race or a violation. */
  when: string[];
}

export function knownAs(miss: Miss, list: ListedDefect[], named: SubjectRole[]): Known | undefined {
  const { aspect, part, choices, failure } = miss;
  // A signature is cut short, and the telling words of a build's error come last.
  const words = [failure.signature, failure.cause, failure.buildError].join("\n");
  for (const defect of listedFor(named, list)) {
    const pattern = defect.explored?.find(
      ({ check, says, when }) => check === aspect && words.includes(says) && includesAll(choices, when),
    );
    if (pattern) return { defect, when: pattern.when };
    const isViolated = defect.shows.some(
      (sign) =>
        "invariant" in sign && sign.invariant === aspect && sign.place === part && sign.signature === failure.signature,
    );
    if (isViolated) return { defect, when: [] };
  }
  return undefined;
}
