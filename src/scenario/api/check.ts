import { inspect, isDeepStrictEqual } from "node:util";
import { Failure } from "../../contract/failure.ts";
import type { CheckOptions, Checks } from "../engine/checks.ts";

type Claim = () => unknown;

/**
 * Makes one claim, under a name that baselines refer to. A miss is recorded, and the scenario goes on. Each call
 * resolves with whether the check passed.
 */
export interface Check {
  (name: string, claim: Claim): Promise<boolean>;
  (name: string, options: CheckOptions, claim: Claim): Promise<boolean>;
  /** For a table's row: `see` returns what the subject did, as data, and that has to equal `wanted`. */
  equal(name: string, wanted: unknown, see: Claim, options?: CheckOptions): Promise<boolean>;
}

const asData = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));
const shown = (value: unknown): string => inspect(asData(value), { depth: 6, breakLength: Infinity, sorted: true });

export function createCheck(checks: Checks): Check {
  const check = (name: string, ...rest: [Claim] | [CheckOptions, Claim]): Promise<boolean> =>
    rest.length === 1 ? checks.run(name, {}, rest[0]) : checks.run(name, ...rest);
  const equal: Check["equal"] = (name, expected, see, options = {}) =>
    checks.run(name, options, async () => {
      const actual = await see();
      if (isDeepStrictEqual(asData(actual), asData(expected))) return;
      const [wanted, seen] = [shown(expected), shown(actual)];
      throw new Failure(`Wanted ${wanted}, saw ${seen}`, { wanted, seen });
    });
  return Object.assign(check, { equal });
}
