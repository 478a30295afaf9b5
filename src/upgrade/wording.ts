// What each kind of miss means to a user: its harm, its title, and the way around it.

import type { Harm } from "../contract/requirement.ts";
import type { Action, MissKind } from "./steps.ts";

export const HARMS: Record<MissKind, Harm> = {
  field: "data-loss",
  dropped: "data-loss",
  secret: "data-loss",
  history: "data-loss",
  setting: "data-loss",
  object: "data-loss",
  refused: "outage",
  "secret-format": "outage",
  right: "outage",
  down: "outage",
  deploy: "outage",
  ready: "outage",
  rebuild: "outage",
  serves: "outage",
  needless: "wrong-result",
  delete: "wrong-result",
};

const ACTIONS: Record<Action, string> = {
  replace: "replacing the operator",
  interrupt: "replacing the operator during a rebuild",
  redeploy: "a deploy",
  rebuild: "a middleware rebuild",
  pause: "pausing updates",
  delete: "deleting the Function",
};

/** `isDeploys` says that a loss is the CLI's own doing. */
export function titleOf(kind: MissKind, action: Action, whats: string[], isDeploys: boolean): string {
  const [what, cause] = [new Intl.ListFormat("en-GB").format(whats), ACTIONS[action]];
  const loses = `${action === "redeploy" && !isDeploys ? "the operator's pass after a deploy" : cause} loses ${what}`;
  const title = {
    ...{ field: loses, secret: loses, history: loses, object: loses },
    setting: `${loses} of the running function`,
    dropped: `the CRD drops ${what}`,
    refused: `the CRD refuses stored Functions, because of ${what}`,
    "secret-format": `the CLI writes a registry Secret of the type ${what}, which the operator refuses`,
    right: `the operator lacks the right to ${what}`,
    down: `${what || "the operator"} does not run`,
    deploy: "a deploy fails",
    ready: `a Function is not Ready after ${cause}`,
    rebuild: action === "rebuild" ? "a middleware rebuild fails" : `a rebuild fails after ${cause}`,
    needless: `the operator rebuilds a function ${whats.join(", and one ")}`,
    serves: `a function does not serve after ${cause}`,
    delete: "a Function cannot be deleted",
  }[kind];
  return title.replace(/^./, (letter) => letter.toUpperCase());
}

const SAVE = "Save the Functions first, with `kubectl get functions -A -o yaml`";

/** `canOptOut` says that the CLI takes --management-disabled. */
export function workaroundFor(kind: MissKind, isDeploys: boolean, canOptOut: boolean): string | undefined {
  const optOut = "Deploy with `--management-disabled`, so that func leaves the Function and its Secret alone.";
  const isSync = isDeploys && canOptOut;
  const workarounds: Partial<Record<MissKind, string>> = {
    field: isSync ? optOut : `${SAVE}, and apply them again afterwards.`,
    dropped: `${SAVE}. Afterwards, write them anew with the fields that this CRD has.`,
    secret: "Keep a copy of the Secrets, and apply them again afterwards.",
    history: `${SAVE}, if you need that record.`,
    refused: "Change that field in each Function before you replace the CRD.",
    "secret-format": `Repair the Secret with \`func-conformance secret fix\`.${canOptOut ? " Or deploy with `--management-disabled`." : ""}`,
    right: "Add that right to the operator's ClusterRole.",
    delete: "Remove the Function's finalizers by hand, once you have deleted it.",
  };
  return workarounds[kind];
}
