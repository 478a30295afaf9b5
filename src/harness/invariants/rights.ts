import { isHarmlessProbe } from "../../contract/pipeline-rights.ts";
import type { ApiRequest } from "../../environments/services.ts";
import { namespaces } from "../../kube/core.ts";
import { DEVELOPER } from "../scenario/developer.ts";
import { entryOf, isWrite } from "../scenario/journal.ts";
import type { Evidence, Invariant } from "./invariant.ts";

const requests = ({ session }: Evidence): ApiRequest[] => session.journal.from("api");
const applies = (evidence: Evidence): boolean => requests(evidence).length > 0;

/** Without the object's name, which may be generated. */
const describe = (request: ApiRequest): string => entryOf({ ...request, name: undefined }).summary;

const noForbiddenRequest: Invariant = {
  id: "no-forbidden-request",
  title: "The operator and its pipelines make no request that their own RBAC forbids",
  level: "should",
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
      if (!isClosing || request.verb !== "create") return `A request was forbidden: ${describe(request)}`;
    }
    return undefined;
  },
};

const noWriteElsewhere: Invariant = {
  id: "no-write-elsewhere",
  title: "Nothing is written outside the scenario's namespaces and the operator's own",
  level: "must",
  applies,
  check: (evidence) => {
    const { namespaces: own, run } = evidence.session;
    const allowed = [...own, run.subjects.operator.manifest?.namespace];
    const stray = requests(evidence).find(
      (request) => isWrite(request) && request.status < 400 && !allowed.includes(request.scope),
    );
    return (
      stray && `A subject wrote ${stray.scope ? `in namespace ${stray.scope}` : "cluster-wide"}: ${describe(stray)}`
    );
  },
};

export const rightsInvariants = [noForbiddenRequest, noWriteElsewhere];
