import { type Condition, timestamp } from "../../../kube/objects.ts";

/** A condition that has no type yet. */
export type State = Pick<Condition, "status" | "reason" | "message" | "severity">;

export const met: State = { status: "True" };

export function unknown(reason?: string, message?: string): State {
  return { status: "Unknown", reason, message };
}

export function unmet(reason: string, message?: string): State {
  return { status: "False", reason, message };
}

/** The first that is False, else the first that is Unknown, else True. */
export function worstOf(...states: State[]): State {
  return states.find(({ status }) => status === "False") ?? states.find(({ status }) => status === "Unknown") ?? met;
}

/** Conditions in order of type. One that has not changed keeps its time. */
export function conditionsOf(
  previous: Condition[] | undefined,
  states: Record<string, State | undefined>,
): Condition[] {
  return Object.keys(states)
    .sort()
    .flatMap((type) => {
      const state = states[type];
      if (!state) return [];
      const { status, reason, message, severity } = state;
      const before = previous?.find((old) => old.type === type && old.status === status && old.reason === reason);
      const lastTransitionTime = before?.lastTransitionTime ?? timestamp();
      return [{ type, status, reason, message, severity, lastTransitionTime }];
    });
}
