import { Failure } from "func-conformance";

/** For a claim inside a trial or a sequence, whose runner passes on a `Failure` with all of its fields. */
export function demand<T extends string | number>(step: string, allowed: T[], value: T): void {
  if (allowed.includes(value)) return;
  const [wanted, seen] = [allowed.join(" or "), String(value)];
  throw new Failure(`For ${step}, wanted ${wanted} and saw ${seen}.`, { step, wanted, seen });
}
