import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { functions } from "../../contract/function-api.ts";
import { type Secret, secrets } from "../../kube/core.ts";
import { shellCommand } from "../../process/shell.ts";
import type { Entry } from "../../record/entries.ts";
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
  const state = [...functionsOf(session), ...(await funcYamlOf(fixtures)), ...secretShapes(session)];
  const commands = session.record.entries.flatMap(commandOf);
  const legend = Object.entries(MEANINGS)
    .filter(([name]) => commands.some((command) => new RegExp(`\\b${name}\\b`).test(session.names.portable(command))))
    .map(([name, meaning]) => `# ${name} stands for ${meaning}.`);
  const start = "kubectl create namespace demo && kubectl config set-context --current --namespace demo";
  return { state, steps: [...legend, start, ...commands] };
}

/** What the scenario itself did. */
export function commandOf(entry: Entry): string[] {
  if (entry.source === "step") return [entry.command ?? `# ${entry.summary.replaceAll("\n", " ")}`];
  if (entry.source === "http") return entry.command ? [entry.command] : [];
  if (entry.source !== "call" || entry.by !== "cli") return [];
  const settings = Object.entries(entry.env ?? {}).map(([name, value]) => `${name}=${shellCommand([value ?? ""])} `);
  const input = entry.input === undefined ? "" : `${shellCommand(["printf", "%s", entry.input])} | `;
  const command = `${input}${settings.join("")}${shellCommand(["func", ...entry.args])}`;
  const answers = (entry.answers ?? []).map(([question, typed]) => `# At ${question}, type ${JSON.stringify(typed)}.`);
  return [`(cd ${shellCommand([entry.cwd ?? "."])} && ${command})`, ...answers];
}

function functionsOf({ record }: Session): Shown {
  return record.latest(functions).live.map(({ apiVersion, kind, metadata, spec, status }) => {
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

function secretShapes({ record }: Session): Shown {
  const found = record.latest(secrets).live;
  const shape = ({ metadata, type = "Opaque", data = {} }: Secret): string =>
    `${metadata.name}: type ${type}, with ${Object.keys(data).join(", ") || "no keys"}`;
  return found.length === 0 ? [] : [{ title: "Secrets", text: found.map(shape).join("\n") }];
}
