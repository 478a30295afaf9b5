import { uniqBy } from "es-toolkit";
import type { Owner } from "../../contract/failure.ts";
import { isHarmlessProbe } from "../../contract/pipeline-rights.ts";
import type { ApiRequest } from "../../environments/services.ts";
import { namespaces } from "../../kube/core.ts";
import { isWrite } from "../../record/entries.ts";
import { describeRequest } from "../../record/lines.ts";
import type { Violation } from "../../verdict/results.ts";
import { DEVELOPER } from "../api/developer.ts";
import { type Evidence, type Invariant, violation } from "./invariant.ts";

const requests = ({ session }: Evidence): ApiRequest[] => session.record.from("api").filter(({ fault }) => !fault);
const applies = (evidence: Evidence): boolean => requests(evidence).length > 0;

/** Without the object's name, which may be generated. */
const describe = (request: ApiRequest): string => describeRequest({ ...request, name: undefined });
const placeOf = ({ resource, group }: ApiRequest): string => [resource, group].filter(Boolean).join(".");

/** A pipeline's account acts for the CLI that made it, with the rights that an operator or a user gave it. */
function ownerOf({ session }: Evidence, { user }: ApiRequest): Owner {
  if (user.endsWith(`:${DEVELOPER}`)) return "cli";
  return user.endsWith(`:${session.run.subjects.operator.manifest?.serviceAccount}`) ? "operator" : "pair";
}

const noForbiddenRequest: Invariant = {
  id: "no-forbidden-request",
  title: "The operator and its pipelines make no request that their own RBAC forbids",
  level: "should",
  harm: "wrong-result",
  reach: "run",
  basis: "expected",
  source: "An install manifest grants the rights that its program needs",
  judges: ["operator", "operatorCli"],
  applies,
  check: async (evidence) => {
    // The developer's rights are the harness's choice, and a CLI may probe for more.
    const refused = requests(evidence).filter(
      (request) => request.status === 403 && !request.user.endsWith(`:${DEVELOPER}`) && !isHarmlessProbe(request),
    );
    const violations: Violation[] = [];
    for (const request of uniqBy(refused, (each) => `${each.scope} ${describe(each)}`)) {
      const namespace = request.scope
        ? await evidence.session.kube.find(namespaces, { name: request.scope })
        : undefined;
      // A namespace that is being deleted answers 403 to every create, whatever the rights.
      const isClosing = request.scope !== "" && (!namespace || namespace.metadata.deletionTimestamp !== undefined);
      if (isClosing && request.verb === "create") continue;
      const cause = describe(request);
      violations.push(
        violation(placeOf(request), ownerOf(evidence, request), `A request was forbidden: ${cause}`, { cause }),
      );
    }
    return violations;
  },
};

const noWriteElsewhere: Invariant = {
  id: "no-write-elsewhere",
  title: "Nothing is written outside the scenario's namespaces and the operator's own",
  level: "must",
  harm: "security",
  reach: "run",
  basis: "expected",
  source: "Kubernetes namespaces keep tenants apart",
  judges: ["cli", "operator", "operatorCli"],
  applies,
  check: (evidence) => {
    const { namespaces: own } = evidence.session;
    // The name of an account holds its namespace, which for an operator is its own.
    const isAllowed = ({ scope, user }: ApiRequest): boolean => own.includes(scope) || scope === user.split(":")[2];
    const strays = requests(evidence).filter(
      (request) => isWrite(request) && request.status < 400 && !isAllowed(request),
    );
    return strays.map((stray) => {
      const reason = `A subject wrote ${stray.scope ? `in namespace ${stray.scope}` : "cluster-wide"}: ${describe(stray)}`;
      return violation(placeOf(stray), ownerOf(evidence, stray), reason, {
        cause: `${stray.scope} ${describe(stray)}`,
      });
    });
  },
};

export const rightsInvariants = [noForbiddenRequest, noWriteElsewhere];
