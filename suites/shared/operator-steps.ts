// Steps that the suites which judge an operator share.
import {
  configMaps,
  currentCondition,
  type Deployed,
  events,
  expect,
  Failure,
  type Fixtures,
  type FunctionObject,
  type FunctionResource,
  knativeServices,
  type Published,
} from "func-conformance";
import { BUILD_PUSH } from "./images.ts";

/** For a wait that starts from a failure. */
export const HEALS = { recovering: true };

/** A condition is only the operator's word. That it has read the source shows at the git server. Makes a check. */
export async function cloned(
  { check }: Fixtures,
  { name, repository }: Published,
  claim = `the repository of ${name} is cloned`,
): Promise<void> {
  await check(claim, { harm: "wrong-result", needs: ["env:git-gateway"] }, () =>
    repository.sees("a clone", { action: "fetch" }),
  );
}

/** Makes the check that a subject read the image. */
export async function imageRead({ check }: Fixtures, { project }: Published): Promise<void> {
  await check("the image is read", { harm: "wrong-result", needs: ["env:registry-gateway"] }, () =>
    project.sees("a subject read the image", { action: "pull", client: "other", status: 200 }),
  );
}

/** Waits for Ready, and makes the check that the operator read the function's source to get there. */
export async function reconciled(
  fixtures: Fixtures,
  hello: Published,
  resource: FunctionResource,
  options = {},
): Promise<FunctionObject> {
  const object = await resource.reaches("Ready", options);
  expect(object.status?.name, "status.name").toBe(hello.name);
  await cloned(fixtures, hello);
  return object;
}

/** Waits for Ready and a verdict on the middleware, which an operator may leave to a later pass. */
export async function concluded(resource: FunctionResource, options = {}): Promise<FunctionObject> {
  await resource.reaches("MiddlewareUpToDate", options);
  return resource.reaches("Ready", options);
}

/** What became of the image that the scenario deployed. */
export async function imageFate({
  workload,
  pinned,
}: Pick<Deployed, "workload" | "pinned">): Promise<"kept" | "replaced"> {
  return (await workload.image()) === pinned ? "kept" : "replaced";
}

/** Waits for the operator to conclude, and requires that the image is no longer the one that the scenario deployed. */
export async function rebuilt(hello: Deployed, resource: FunctionResource, options = {}): Promise<FunctionObject> {
  await concluded(resource, options);
  await hello.workload.ready();
  expect(await imageFate(hello), "the outdated image").toBe("replaced");
  return resource.read();
}

/** Requires that the function's process has loaded the middleware that a rebuild gives it. */
export async function runsLatest({ middleware }: Pick<Fixtures, "middleware">, { workload }: Published): Promise<void> {
  const seen = (await workload.invoke()).middleware ?? "none";
  if (middleware.rebuilt.includes(seen)) return;
  const wanted = middleware.rebuilt.join(" or ");
  throw new Failure(`The function runs the middleware ${seen}, and not ${wanted}.`, {
    step: "the middleware that runs",
    wanted,
    seen,
  });
}

/** Requires that, once all is quiet, nothing was built and the image is still the scenario's. */
export async function untouched({ timeline }: Fixtures, hello: Deployed): Promise<void> {
  await timeline.settled();
  expect((await hello.workload.builds()).length, "the number of builds").toBe(0);
  expect(await imageFate(hello), "the deployed image").toBe("kept");
}

/** Whether it has a false condition of any type whose message holds the text. */
export function complains(object: FunctionObject, text: string): boolean {
  return (object.status?.conditions ?? []).some(
    ({ type, status, message }) => status === "False" && message?.includes(text) && currentCondition(object, type),
  );
}

export function complainsOf(resource: FunctionResource, text: string): Promise<FunctionObject> {
  return resource.until(`show a false condition that names ${text}`, (object) => complains(object, text), HEALS);
}

/** Upstream documents neither the condition nor the reason with which a failed build is reported. */
export function reportsFailure(resource: FunctionResource): Promise<FunctionObject> {
  const tellsOfOne = (object: FunctionObject): boolean =>
    (object.status?.conditions ?? []).some(
      ({ type, status, reason, message }) =>
        status === "False" && /fail|error/i.test(`${reason} ${message}`) && currentCondition(object, type),
    );
  return resource.until("report the failure in a false condition", tellsOfOne, HEALS);
}

export async function warnsOf({ cluster }: Fixtures, text: string): Promise<void> {
  await cluster.untilList(events, `a Warning Event about the Function that names ${text}`, (all) =>
    all.some(
      (event) => event.type === "Warning" && event.involvedObject.kind === "Function" && event.message?.includes(text),
    ),
  );
}

/** Causes a pass of any operator, by pointing the spec at a copy of the registry Secret, and waits for its end. */
export async function touch(
  hello: Published,
  resource: FunctionResource,
  name = "another-login",
): Promise<FunctionObject> {
  await hello.project.secret({ namespace: hello.namespace, name });
  await resource.patch({ spec: { registry: { authSecretRef: { name } } } });
  const hasReported = (object: FunctionObject): unknown => currentCondition(object, "Ready");
  return resource.until("report on its new generation", hasReported, HEALS);
}

/** Puts another image in the Service, as a deploy by hand does, and waits until it serves. */
export async function redeploy({ cluster }: Fixtures, hello: Deployed, image: string): Promise<void> {
  await cluster.patch(knativeServices, hello.workload.ref, {
    spec: { template: { spec: { containers: [{ image }] } } },
  });
  await hello.workload.ready();
}

/** Holds every build of the function just before it ends. The result waits until one is there. */
export async function holdBuilds(hello: Pick<Deployed, "project">): Promise<() => Promise<unknown>> {
  await hello.project.setFaults([{ match: BUILD_PUSH, effect: { kind: "hold" } }]);
  return () => hello.project.sees("a build's push", { ...BUILD_PUSH, status: 0 });
}

/** Changes the ConfigMap of the operators that the scenario starts. */
export async function configure({ cluster, operators }: Fixtures, data: Record<string, string | null>): Promise<void> {
  const ref = { namespace: await operators.systemNamespace(), name: "func-operator-controller-config" };
  await cluster.patch(configMaps, ref, { data });
}
