import type { KubeClient } from "../../../kube/client.ts";
import { type Step, type StepActionSpec, stepActions } from "../../../kube/tekton.ts";
import { GIT_CLONE_BUNDLE, gitClone } from "./git-clone.ts";
import { RunFailure, unsupported } from "./runs.ts";
import { missingParams, paramVariables, substitute } from "./variables.ts";

export interface ActionSources {
  kube: KubeClient;
  namespace: string | undefined;
  /** An image with git and ssh. */
  toolsImage: string;
}

/** The step with what its `ref` names in place of it. As in Tekton, even a step that will be skipped has to resolve. */
export async function withAction(step: Step, index: number, sources: ActionSources): Promise<Step> {
  const { ref, params: given = [], ...rest } = step;
  if (!ref) return step;
  const failure = (cause: string): RunFailure =>
    new RunFailure(
      "TaskRunResolutionFailed",
      `failed to resolve step ref for step "${step.name ?? ""}" (index ${index}): ${cause}`,
    );
  const action = await findAction(ref, sources);
  if (!action) throw failure(`stepactions.tekton.dev "${ref.name}" not found`);

  const { params: declared = [], ...body } = action;
  const missing = missingParams(declared, given).join(" ");
  if (missing) throw failure(`non-existent params in Step: [${missing}]`);
  const extra = given.map(({ name }) => name).filter((name) => !declared.some((spec) => spec.name === name));
  if (extra.length > 0) throw failure(`extra params passed by Step to StepAction: [${extra.join(" ")}]`);
  // A default may refer to another param.
  const defaults = substitute(declared, paramVariables(declared, given));
  return { ...rest, ...substitute(body, paramVariables(defaults, given)) };
}

async function findAction(
  { name = "", resolver, params = [] }: NonNullable<Step["ref"]>,
  { kube, namespace, toolsImage }: ActionSources,
): Promise<StepActionSpec | undefined> {
  if (!resolver) return (await kube.find(stepActions, { namespace, name }))?.spec;
  if (resolver !== "bundles") throw unsupported(`the resolver "${resolver}"`);
  const param = (wanted: string): string => String(params.find((other) => other.name === wanted)?.value ?? "");
  const [repository] = param("bundle").split(/[:@]/);
  const isGitClone = param("name") === "git-clone" && param("kind").toLowerCase() === "stepaction";
  if (repository === GIT_CLONE_BUNDLE && isGitClone) return gitClone(toolsImage);
  throw unsupported(`the ${param("kind") || "task"} "${param("name")}" of the bundle "${param("bundle")}"`);
}
