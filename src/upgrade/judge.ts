// Which misses the upgrade brings, which it ends, and which the user has already.

import { isPossession, type Miss, type Step } from "./steps.ts";

export interface Finding extends Miss {
  step: Step;
  claim: string;
}

interface Judged {
  breaks: Finding[];
  rollback: Finding[];
  fixes: Finding[];
  stays: Finding[];
}

/** A miss counts if the claim did not fail today. Unless it is a loss, the same must have been done to that function. */
export function judgeSteps(steps: Step[]): Judged {
  const today = steps.filter(({ stage }) => stage === "today");
  const upgraded = steps.filter(({ stage }) => stage !== "today" && stage !== "rollback");
  const isNew = ({ step, claim, kind }: Finding): boolean => {
    const own = today.filter(({ name }) => name === step.name);
    // A new operator with a newer middleware rebuilds all that it meets, which today's restart did not.
    const alike = own.filter(
      ({ action }) => action === step.action || (action === "rebuild" && "rebuilt" in step.claims),
    );
    // An operator that cannot tell today what a function runs may fail or may rebuild, by chance.
    const excuses = claim === "left alone" ? [claim, "ready"] : [claim];
    const failsIn = (some: Step[]): boolean => some.some(({ claims }) => excuses.some((each) => claims[each]));
    // Where an earlier miss kept today's step from this claim, the function's other steps show whether it is old.
    const isUntried = !alike.some(({ claims }) => claim in claims);
    const isComparable = alike.length > 0 || isPossession(kind);
    return isComparable && !failsIn(isUntried ? own : alike);
  };
  const isFixed = ({ step, claim }: Finding): boolean => {
    const final = upgraded.filter(
      ({ name, stage, action }) =>
        name === step.name && (stage === "both" || ["replace", "interrupt"].includes(action)),
    );
    // A claim may hold only because something else went wrong first.
    const holds = ({ action, claims }: Step): boolean =>
      action === step.action && claims[claim] === null && !claims.ready && !claims.rebuilt;
    return final.some(holds) && !final.some(({ claims }) => claims[claim]);
  };
  const fixes = findingsOf(today).filter(isFixed);
  // Another defect may have kept a function from the step that would have shown the same fix.
  const isFixedElsewhere = ({ step, claim }: Finding): boolean =>
    fixes.some((fix) => fix.claim === claim && fix.step.action === step.action) &&
    !upgraded.some(({ name, action, stage }) => name === step.name && action === step.action && stage === "both");
  return {
    breaks: findingsOf(upgraded).filter(isNew),
    rollback: findingsOf(steps.filter(({ stage }) => stage === "rollback")).filter(isNew),
    fixes,
    stays: findingsOf(today).filter((finding) => !isFixed(finding) && !isFixedElsewhere(finding)),
  };
}

export function findingsOf(steps: Step[]): Finding[] {
  return steps.flatMap((step) =>
    Object.entries(step.claims).flatMap(([claim, miss]) => (miss ? { ...miss, step, claim } : [])),
  );
}
