// From what a trial found to the answer.

import { uniq } from "es-toolkit";
import { plural } from "../util/text.ts";
import type { First, Leg, Stage, Upgrade } from "../verdict/upgrade-schema.ts";
import { defectsAmong, type Suspects } from "./defects.ts";
import { type Finding, findingsOf, judgeSteps } from "./judge.ts";
import type { Step } from "./steps.ts";

export interface Evidence {
  changes: First[];
  steps: Step[];
  /** What breaks whatever today's pair does: a field that the CRD drops, or a subject that does not run. */
  certain: Step[];
  error: string | undefined;
  base: Suspects;
  head: Suspects;
}

type Answer = Pick<Upgrade, "verdict" | "summary" | "error" | "orders" | "breaks" | "fixes" | "stays" | "rollback">;

const FIRSTS: Record<First, string> = { cli: "the CLI", operator: "the operator" };

const BACK = { works: ", and a rollback works", fails: ", but a rollback fails", "not-tried": "" };

export function answerTo({ changes, steps, certain, error, base, head }: Evidence): Answer {
  const judged = judgeSteps(steps);
  const isRollback = ({ step }: Finding): boolean => step.stage === "rollback";
  const found = [...judged.breaks, ...findingsOf(certain).filter((finding) => !isRollback(finding))];
  const foundBack = [...judged.rollback, ...findingsOf(certain).filter(isRollback)];

  const orders = (["cli", "operator"] as const).map((first): Upgrade["orders"][number] => {
    const own = found.filter(({ step }) => step.orders.includes(first));
    const legOf = (stage: Stage): Leg => {
      if (own.some(({ step }) => step.stage === stage)) return { stage, status: "failed" };
      const wasTried = steps.some((step) => step.stage === stage && step.orders.includes(first));
      return { stage, status: wasTried ? "passed" : "skipped" };
    };
    const stages: Stage[] = changes.length === 2 ? [first, "both"] : changes.map(() => "both");
    return { first, verdict: error ? "error" : own.length > 0 ? "unsafe" : "safe", legs: stages.map(legOf) };
  });
  const wasRolledBack = steps.some(({ stage }) => stage === "rollback");
  const stays = defectsAmong(judged.stays, base);
  const parts: Omit<Answer, "summary"> = {
    verdict: error ? "error" : orders.some(({ verdict }) => verdict === "safe") ? "safe" : "unsafe",
    error,
    orders,
    breaks: defectsAmong(found, head),
    // A listed defect that some function still has is not fixed.
    fixes: defectsAmong(judged.fixes, base).filter(
      ({ id, known }) => !known || !stays.some((other) => other.id === id),
    ),
    stays,
    rollback: {
      verdict: error ? "not-tried" : foundBack.length > 0 ? "fails" : wasRolledBack ? "works" : "not-tried",
      breaks: defectsAmong(foundBack, { ...base, cluster: head.cluster }),
    },
  };
  const { verdict, ...rest } = parts;
  return { verdict, summary: summaryOf(parts, changes), ...rest };
}

function summaryOf({ verdict, orders, breaks, rollback }: Omit<Answer, "summary">, changes: First[]): string {
  if (verdict === "error") return "There is no answer, because the trial could not be finished.";
  if (changes.length === 0) return "Safe: both pairs are the same, so nothing changes.";
  if (verdict === "unsafe") {
    const harms = new Intl.ListFormat("en-GB").format(uniq(breaks.map(({ harm }) => harm)));
    const what = `${plural(breaks.length, "new defect")} (${harms})`;
    if (changes.length === 1) return `Not safe: it brings ${what}.`;
    // Its first leg has passed, and the other subject is to blame for all that follows.
    const clear = orders.find(
      ({ first, legs }) =>
        legs[0]?.status === "passed" && breaks.every(({ subject }) => subject !== first && subject !== "pair"),
    );
    return `Not safe in either order: it brings ${what}${clear ? `, though none with ${FIRSTS[clear.first]} alone` : ""}.`;
  }
  const [only, other] = orders.filter((order) => order.verdict === "safe");
  const way =
    changes.length === 1
      ? ""
      : other || !only
        ? " in either order"
        : ` only if you upgrade ${FIRSTS[only.first]} first`;
  return `Safe${way}${BACK[rollback.verdict]}.`;
}
