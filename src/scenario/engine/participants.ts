import { Failure } from "../../contract/failure.ts";
import { functions } from "../../contract/function-api.ts";
import { type Role, type SubjectRole, subjectRoles } from "../../contract/requirement.ts";
import { DEVELOPER } from "../api/developer.ts";
import type { Fixtures } from "../api/fixtures.ts";
import type { Definition } from "./definition.ts";
import type { Session } from "./session.ts";

/** The subjects that were seen doing something in a scenario. Having been started is not enough. */
export function participants({ timeline, run }: Session, { cli }: Fixtures, definition: Definition): SubjectRole[] {
  const { subjects, environment } = run;
  const requestedAs = (account: string | undefined): boolean =>
    timeline.from("api").some(({ user }) => account !== undefined && user.endsWith(`:${account}`));

  const reachedOut = requestedAs(DEVELOPER) || !environment.features.includes("env:audit-log");
  const isWritten = timeline.changes(functions).some(({ object }) => object.status ?? object.metadata.finalizers);
  // With no operator running, what is judged of it is its CRD.
  const isManifestJudged = definition.operator === "none" && definition.needs.includes("operator:manifest");
  const isOwnAtWork = ["own", "alone"].includes(definition.operator) && !environment.features.includes("env:audit-log");
  const operator =
    isWritten || isManifestJudged || isOwnAtWork || requestedAs(subjects.operator.manifest?.serviceAccount);
  // The calls of an operator in a pod cannot be seen.
  const isInPod = definition.operator === "shared" && (subjects.operator.image || !subjects.operator.command);
  const seen: Record<SubjectRole, unknown> = {
    cli: cli.calls.length > 0 && (reachedOut || cli.answeredLocally || definition.judges.length === 0),
    operator,
    operatorCli: isInPod
      ? operator
      : timeline.from("operator").some(({ kind, text }) => kind === "cli" && !text.startsWith("version")),
  };
  return subjectRoles.filter((role) => seen[role]);
}

const NAMES: Record<Role, string> = {
  cli: "The CLI",
  operator: "The operator",
  operatorCli: "The operator's CLI",
  environment: "The environment",
};

export function unearned(role: Role): Failure {
  return new Failure(`${NAMES[role]} was not seen to take part, so nothing shows that it meets this requirement.`, {
    cause: `${role} absent`,
  });
}
