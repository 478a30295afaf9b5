import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { functions } from "../../contract/function-api.ts";
import { type Secret, secrets } from "../../kube/core.ts";
import type { Attempt } from "../../verdict/results.ts";
import type { Fixtures } from "../api/fixtures.ts";
import type { Session } from "./session.ts";

type Shown = NonNullable<Attempt["state"]>;

const MEANINGS: Record<string, string> = {
  REGISTRY: "a path in a registry, such as ghcr.io/team",
  REGISTRY_HOST: "that registry's host",
  GIT_URL: "an empty git repository",
  FUNCTION_IMAGE: "the image of any Node function",
};

/** What a maintainer needs beside a failure's reason: how things stood, and how to get there without the harness. */
export async function snapshot(session: Session, fixtures: Fixtures): Promise<Pick<Attempt, "state" | "steps">> {
  const { timeline, namespace, dir, placeholders } = session;
  const names = [...placeholders, [`${dir}/`, "./"], [namespace, "demo"]] as [string, string][];
  const portable = (text: string): string =>
    names
      .toSorted(([a], [b]) => b.length - a.length)
      .reduce((done, [name, stand]) => done.replaceAll(name, stand), text);

  const state = [...functionsOf(session), ...(await funcYamlOf(fixtures)), ...(await secretShapes(session))];
  const commands = timeline.commands.map(portable);
  const legend = Object.entries(MEANINGS)
    .filter(([name]) => commands.some((command) => new RegExp(`\\b${name}\\b`).test(command)))
    .map(([name, meaning]) => `# ${name} stands for ${meaning}.`);
  const start = "kubectl create namespace demo && kubectl config set-context --current --namespace demo";
  return {
    state: state.map(({ title, text }) => ({ title, text: portable(text) })),
    steps: [...legend, start, ...commands],
  };
}

function functionsOf({ timeline }: Session): Shown {
  return timeline.latest(functions).live.map(({ apiVersion, kind, metadata, spec, status }) => {
    const { name, namespace, generation, annotations, finalizers, deletionTimestamp } = metadata;
    const shown = { name, namespace, generation, annotations, finalizers, deletionTimestamp };
    return { title: `Function ${name}`, text: stringify({ apiVersion, kind, metadata: shown, spec, status }) };
  });
}

async function funcYamlOf({ cli, git }: Fixtures): Promise<Shown> {
  const local = cli.cwd && (await readFile(join(cli.cwd, "func.yaml"), "utf8").catch(() => undefined));
  const committed = git.repositories
    .flatMap(({ files }) => Object.entries(files))
    .flatMap(([path, text]) => (text && path.endsWith("func.yaml") ? [{ title: `${path} in git`, text }] : []));
  return [...(local ? [{ title: "func.yaml where the CLI ran", text: local }] : []), ...committed];
}

async function secretShapes({ kube, namespaces }: Session): Promise<Shown> {
  // The verdict stands whether or not this can be added to it.
  const found = await Promise.all(namespaces.map((namespace) => kube.list(secrets, { namespace }).catch(() => [])));
  const shape = ({ metadata, type = "Opaque", data = {} }: Secret): string =>
    `${metadata.name}: type ${type}, with ${Object.keys(data).join(", ") || "no keys"}`;
  return found.flat().length === 0 ? [] : [{ title: "Secrets", text: found.flat().map(shape).join("\n") }];
}
