// What the registry saw of each hop, for the scenarios of this suite.
import {
  type Account,
  conditionOf,
  currentCondition,
  expect,
  type Fixtures,
  type FunctionObject,
  knativeServices,
  type RegistryProject,
  type RegistryRequest,
} from "func-conformance";
import { IMAGE_PUSH } from "../shared/images.ts";

export const DOCKER_CONFIG_TYPE = "kubernetes.io/dockerconfigjson";
const OWNER = "the expected account";

/** Puts a docker config in a pull Secret, and resolves with its name. */
export function pullSecret(
  { cluster }: Pick<Fixtures, "cluster">,
  config: object,
  name = "team-login",
): Promise<string> {
  return cluster.putSecret({ ".dockerconfigjson": JSON.stringify(config) }, { name, type: DOCKER_CONFIG_TYPE });
}

/** The messages of the false conditions, less those that only say that a rebuild is due. */
export function complaints(object: FunctionObject): string[] {
  return (object.status?.conditions ?? [])
    .filter(
      ({ type, status, reason }) =>
        status === "False" && reason !== "MiddlewareOutdated" && currentCondition(object, type),
    )
    .map(({ message = "" }) => message);
}

export async function expectPushed(project: RegistryProject, account: Account): Promise<void> {
  expectOnly(await project.requests({ ...IMAGE_PUSH, status: 201 }), account, "pushed the image");
}

/** The node pulled the image with the account. */
export async function expectPulled(project: RegistryProject, image: string, account: Account): Promise<void> {
  const [, digest] = image.split("@");
  const pulls = await project.requests({
    client: "runtime",
    target: "manifest",
    status: 200,
    ...(digest && { reference: digest }),
  });
  expectOnly(pulls, account, "pulled the image");
}

/**
 * Knative resolves a tag with the account, given these pull Secrets. Subjects deploy by digest, so this takes a Service
 * of its own. Its tag does not exist: the registry says so only to a valid login, and no Pod has to start.
 */
export async function expectResolves(
  { cluster }: Pick<Fixtures, "cluster">,
  project: RegistryProject,
  imagePullSecrets: { name?: string }[] | undefined,
  account: Account,
): Promise<void> {
  const name = "tag-probe";
  const containers = [{ image: `${project.prefix}/hello:${name}` }];
  await cluster.create(knativeServices, {
    metadata: { name },
    spec: { template: { spec: { containers, imagePullSecrets } } },
  });
  await cluster.until(
    knativeServices,
    name,
    "try its tag",
    (service) => conditionOf(service, "Ready")?.status === "False",
  );
  await cluster.delete(knativeServices, name);
  const last = (await project.requests({ client: "resolver", reference: name })).at(-1);
  const seen = last ? `${last.status} to ${callerOf(last, account)}` : "no request";
  expect(seen, "the registry's answer to Knative's tag resolver").toBe(`404 to ${OWNER}`);
}

function expectOnly(requests: RegistryRequest[], account: Account, hop: string): void {
  expect([...new Set(requests.map((request) => callerOf(request, account)))], `who ${hop}`).toEqual([OWNER]);
}

// User names differ from run to run, and a baseline compares the reason.
function callerOf({ username }: RegistryRequest, account: Account): string {
  if (username === undefined) return "an anonymous caller";
  return username === account.username ? OWNER : "another account";
}
