// The commands that only look: what they print has to agree with the cluster.

import { pick } from "es-toolkit";
import * as z from "zod";
import { Failure } from "../../contract/failure.ts";
import type { ObjectRef } from "../../kube/objects.ts";
import type { Fixtures } from "../api/fixtures.ts";
import { type Claims, demand } from "./claims.ts";
import type { State } from "./model.ts";
import { type DeployerName, deployers, observe } from "./observe.ts";
import type { Project } from "./project.ts";

const Fields = z.looseObject({});
type Fields = z.infer<typeof Fields>;

/** A function that is deployed. */
export interface Running {
  ref: ObjectRef;
  deployer: DeployerName;
  runtime: string;
}

async function factsOf({ cluster }: Fixtures, { ref, deployer, runtime }: Running): Promise<Fields> {
  const placed = await cluster.get(deployers[deployer].resource, ref);
  const [url, image] = [deployers[deployer].urlOf(placed), deployers[deployer].imageOf(placed)];
  return { ...ref, deployer, runtime, ready: "true", url, image };
}

/** Upstream's commands differ in how they write it. */
const withReady = (fields: Fields): Fields => ({ ...fields, ready: `${fields.ready}`.toLowerCase() });

export async function checkDescribe(
  fixtures: Fixtures,
  claims: Claims,
  project: Project,
  running: Running,
  byName = false,
): Promise<void> {
  let [said, facts]: [Fields, Fields] = [{}, {}];
  await claims.first(undefined, async () => {
    const { name, namespace = "" } = running.ref;
    const args = ["describe", ...(byName ? [name, "--namespace", namespace] : []), "--output", "json"];
    said = withReady((await fixtures.cli.succeeds(args, { cwd: byName ? undefined : project.dir })).json(Fields));
    facts = await factsOf(fixtures, running);
  });
  const fields = ["name", "namespace", "deployer", "ready"];
  await claims.also("what it is", () => demand("the description", pick(facts, fields), pick(said, fields)));
  await claims.also("its route", () => demand("the first route", facts.url, [said.routes].flat()[0]));
  await claims.also("its image", async () => {
    const [wanted, seen] = await Promise.all([facts, said].map(({ image }) => digestOf(project, `${image}`)));
    demand("the image that is described", "the one that runs", wanted === seen ? "the one that runs" : "another");
  });
}

/** An image that is not in the project stands for itself. */
export async function digestOf({ registry }: Project, image: string): Promise<string> {
  return image.startsWith(`${registry.prefix}/`) ? (await registry.inspect(image)).digest : image;
}

/** `running` are the functions of one namespace. */
export async function checkList(fixtures: Fixtures, claims: Claims, running: Running[], all = false): Promise<void> {
  const { cli, cluster } = fixtures;
  const { namespace = "" } = running[0]?.ref ?? {};
  let [said, facts]: [Fields[], Fields[]] = [[], []];
  await claims.first(undefined, async () => {
    // The developer may not list the whole cluster, and other scenarios' functions come and go there.
    const proxy = all ? await cluster.proxy() : undefined;
    proxy?.narrowListsTo(namespace);
    const where = all ? ["--all-namespaces"] : namespace === fixtures.namespace ? [] : ["--namespace", namespace];
    const result = await cli.succeeds(["list", ...where, "--output", "json"], { access: proxy?.access });
    said = (result.json(z.array(Fields).nullable()) ?? []).map(withReady);
    facts = await Promise.all(running.map((each) => factsOf(fixtures, each)));
  });
  const compare = (fields: string[]) => (): void => {
    const [wanted, seen] = [facts, said].map((items) =>
      items.toSorted((a, b) => `${a.name}`.localeCompare(`${b.name}`)).map((item) => pick(item, fields)),
    );
    demand("the list", wanted, seen);
  };
  await claims.first("the functions", compare(["name", "namespace"]), { harm: "wrong-result" });
  await claims.also("what they are", compare(["deployer", "ready", "url"]));
  await claims.also("their runtimes", compare(["runtime"]), { harm: "cosmetic" });
}

export async function checkInvoke(fixtures: Fixtures, claims: Claims, project: Project, state: State): Promise<void> {
  await claims.first(undefined, async () => {
    const { stdout } = await fixtures.cli.succeeds(["invoke"], { cwd: project.dir });
    const { reply } = (await observe(fixtures, state.deployer, await project.refIn(state))).answer;
    if (stdout.includes(JSON.stringify(reply))) return;
    throw new Failure(`func invoke did not print the function's answer.\n\n${stdout}`, { cause: "another answer" });
  });
}
