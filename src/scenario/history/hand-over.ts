// What the commands of a history in a checkout leave for an operator.

import { posix } from "node:path";
import { functions } from "../../contract/function-api.ts";
import { type FunctionIntent, intentOf } from "../../contract/function-schemas.ts";
import { basicAuth } from "../../environments/services/docker-config.ts";
import { type Secret, secrets } from "../../kube/core.ts";
import type { ObjectRef } from "../../kube/objects.ts";
import type { Fixtures } from "../api/fixtures.ts";
import { type Claims, demand } from "./claims.ts";
import type { State } from "./model.ts";
import type { Stage } from "./project.ts";

/** After a deploy, one Function says where the source is, and holds a login with which an operator can push. */
export async function checkHandOver(stage: Stage, claims: Claims, state: State): Promise<void> {
  const { fixtures, history, project } = stage;
  const ref = await project.refIn(state);
  let intent: FunctionIntent | undefined;
  const own = claims.aside();
  await own.first("its Function", async () => {
    const found = await fixtures.cluster.list(functions, { namespace: ref.namespace });
    demand("the number of Functions", 1, found.length);
    intent = found.map(intentOf)[0];
  });
  await own.also("the Function's source", async () => {
    const { url, branch, revision, dir = "." } = intent ?? {};
    const wanted = { url: (await project.repository()).url, ref: history.branch ?? "main", dir: history.dir ?? "." };
    const seen = { url, ref: (branch ?? revision)?.replace(/^refs\/heads\//, ""), dir: posix.join(dir, ".") };
    for (const part of ["url", "ref", "dir"] as const) demand(`the source's ${part}`, wanted[part], seen[part]);
  });
  await checkLogin(stage, own, () => ({ ...ref, name: intent?.registrySecret ?? "" }));
  for (const left of await project.refs()) {
    if (left.namespace !== ref.namespace) await checkNoFunction(fixtures, claims, left);
  }
  if (!state.operator) return;
  // Without these, the operator would go on to do something else than the model says.
  await claims.first(
    "the user's fields of the Function",
    () => {
      const wanted = { autoUpdate: state.operator?.autoUpdate, hasGitSecret: Boolean(history.privateGit) };
      demand("the Function", wanted, { autoUpdate: intent?.autoUpdate, hasGitSecret: Boolean(intent?.gitSecret) });
    },
    { harm: "data-loss" },
  );
}

export async function checkNoFunction({ cluster }: Fixtures, claims: Claims, ref: ObjectRef): Promise<void> {
  await claims.also("no Function is left", async () => {
    const left = await cluster.find(functions, ref);
    demand("the Function where the function was", "gone", left && !left.metadata.deletionTimestamp ? "there" : "gone");
  });
}

async function checkLogin({ fixtures, project }: Stage, claims: Claims, refOf: () => ObjectRef): Promise<void> {
  let secret: Secret | undefined;
  await claims.first("the Function's login", async () => {
    demand("whether the Function names a registry Secret", true, refOf().name !== "");
    secret = await fixtures.cluster.get(secrets, refOf());
    const text = Object.values(secret.data ?? {})
      .map((data) => Buffer.from(data, "base64"))
      .join();
    const isCurrent = [project.account.password, basicAuth(project.account)].some((form) => text.includes(form));
    demand("the login in the registry Secret", "the user's", isCurrent ? "the user's" : "another");
  });
  const checkType = (): void => demand("the registry Secret's type", "kubernetes.io/dockerconfigjson", secret?.type);
  await claims.also("the type of its Secret", checkType, { harm: "outage" });
}
