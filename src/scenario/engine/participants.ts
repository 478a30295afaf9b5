import { type FailureData, ROLE_NAMES } from "../../contract/failure.ts";
import { functions } from "../../contract/function-api.ts";
import { type SubjectRole, subjectRoles } from "../../contract/requirement.ts";
import type { ApiRequest, CliExit } from "../../environments/services.ts";
import { DEVELOPER } from "../api/developer.ts";
import { isQuestion } from "./activity.ts";
import type { Definition } from "./definition.ts";
import type { Session } from "./session.ts";

/** Commands that need no cluster and no registry. */
const LOCAL_COMMANDS = "version create build run config languages templates repository subscribe help".split(" ");

/** The subjects that were seen doing something in a scenario. Holding a Lease is not enough, nor is work on other scenarios. */
export function participants(session: Session, definition: Definition): SubjectRole[] {
  const { record, run } = session;
  const isAudited = run.environment.features.includes("env:audit-log");
  const isAnswer = ({ args, code, stdout, stderr }: CliExit): boolean =>
    code === 0 && isAudited
      ? LOCAL_COMMANDS.includes(args[0] ?? "") || args.includes("--help")
      : stdout + stderr !== "";
  const cli =
    requestsOf(session, DEVELOPER).length > 0 ||
    record.from("exit").some((exit) => exit.by === "cli" && (isAnswer(exit) || definition.judges.length === 0));

  const isWritten = record.changes(functions).some(({ object }) => object.status ?? object.metadata.finalizers);
  // With no operator running, what is judged of it is its CRD.
  const isManifestJudged = definition.operator === "none" && definition.needs.includes("operator:manifest");
  const calls = record.from("call").filter((call) => call.by === "operatorCli" && !isQuestion(call));
  const operator = isWritten || isManifestJudged || operatorRequests(session).length > 0 || calls.length > 0;
  // In a pod the calls cannot be seen, but only they tell an operator what is deployed.
  const operatorCli = isInPod(session, definition) ? isWritten : calls.length > 0;
  return subjectRoles.filter((role) => ({ cli, operator, operatorCli })[role]);
}

/** The subjects that may have had any effect, however small. Where the record cannot tell, a subject is among them. */
export function involved(session: Session, definition: Definition, tookPart: SubjectRole[]): SubjectRole[] {
  const { record, run } = session;
  const cli = record.from("call").some(({ by }) => by === "cli");
  const isStarted = ["own", "alone"].includes(definition.operator);
  // A CLI that asks for Functions meets the operator's CRD.
  const meetsCrd =
    record.changes(functions).length > 0 ||
    record.from("api").some(({ group }) => functions.apiVersion.startsWith(`${group}/`)) ||
    (cli && !run.environment.features.includes("env:audit-log"));
  // A running operator has asked its CLI for its version, whatever else it does.
  const isRunning =
    isStarted ||
    (tookPart.includes("operator") && definition.operator !== "none") ||
    operatorRequests(session).length > 0;
  const operator = isRunning || meetsCrd || tookPart.includes("operator");
  const operatorCli = isRunning || record.changes(functions).some(({ object }) => object.status);
  return subjectRoles.filter((role) => ({ cli, operator, operatorCli })[role]);
}

export function unearned(owner: SubjectRole): FailureData {
  const reason = `${ROLE_NAMES[owner]} was not seen to take part, so nothing shows that it meets this requirement.`;
  return { owner, kind: "absent", reason, cause: `${owner} absent` };
}

function requestsOf({ record }: Session, account: string | undefined): ApiRequest[] {
  return record.from("api").filter(({ user }) => account !== undefined && user.endsWith(`:${account}`));
}

/** The shared operator's requests outside the scenario's namespaces are shown to every scenario, and earn none a pass. */
function operatorRequests(session: Session): ApiRequest[] {
  const { namespaces, run } = session;
  return requestsOf(session, run.subjects.operator.manifest?.serviceAccount).filter(
    ({ resource, scope, user }) =>
      resource !== "leases" && (namespaces.includes(scope) || namespaces.includes(user.split(":")[2] ?? "")),
  );
}

function isInPod({ run }: Session, definition: Definition): boolean {
  const { image, command } = run.subjects.operator;
  return definition.operator === "shared" && (image !== undefined || command === undefined);
}
