import { Failure } from "../../contract/failure.ts";
import { isHarmlessProbe } from "../../contract/pipeline-rights.ts";
import type { ApiRequest } from "../../environments/services.ts";
import { namespaces } from "../../kube/core.ts";
import { DEVELOPER } from "../api/developer.ts";
import { entryOf, isWrite } from "../engine/entries.ts";
import type { Evidence, Invariant } from "./invariant.ts";

const requests = ({ session }: Evidence): ApiRequest[] => session.timeline.from("api");
const applies = (evidence: Evidence): boolean => requests(evidence).length > 0;

/** Without the object's name, which may be generated. */
const describe = (request: ApiRequest): string => entryOf({ ...request, name: undefined }).summary;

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
    for (const request of refused) {
      const namespace = request.scope
        ? await evidence.session.kube.find(namespaces, { name: request.scope })
        : undefined;
      // A namespace that is being deleted answers 403 to every create, whatever the rights.
      const isClosing = request.scope !== "" && (!namespace || namespace.metadata.deletionTimestamp !== undefined);
      if (isClosing && request.verb === "create") continue;
      throw new Failure(`A request was forbidden: ${describe(request)}`, { cause: describe(request) });
    }
  },
};

const noWriteElsewhere: Invariant = {
  id: "no-write-elsewhere",
  title: "Nothing is written outside the scenario's namespaces and the operator's own",
  level: "must",
  harm: "wrong-result",
  reach: "run",
  basis: "expected",
  source: "Kubernetes namespaces keep tenants apart",
  judges: ["cli", "operator", "operatorCli"],
  applies,
  check: (evidence) => {
    const { namespaces: own } = evidence.session;
    // The name of an account holds its namespace, which for an operator is its own.
    const isAllowed = ({ scope, user }: ApiRequest): boolean => own.includes(scope) || scope === user.split(":")[2];
    const stray = requests(evidence).find((request) => isWrite(request) && request.status < 400 && !isAllowed(request));
    if (!stray) return;
    const where = stray.scope ? `in namespace ${stray.scope}` : "cluster-wide";
    throw new Failure(`A subject wrote ${where}: ${describe(stray)}`, { cause: `${stray.scope} ${describe(stray)}` });
  },
};

export const rightsInvariants = [noForbiddenRequest, noWriteElsewhere];
