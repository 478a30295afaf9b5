// A scenario's steps as shell commands, for a reader who has a cluster and no harness.
import { posix } from "node:path";
import { stringify } from "yaml";
import type { ObjectRef, Resource } from "../../kube/objects.ts";
import { shellCommand } from "../../process/shell.ts";
import type { Files } from "../api/sources.ts";

function withInput(command: string, text: string): string {
  let end = "EOF";
  while (text.includes(end)) end += "_";
  return `${command} <<'${end}'\n${text.replace(/\n?$/, "\n")}${end}`;
}

export function kubectl(verb: string, { apiVersion, plural }: Resource, ref: ObjectRef, ...flags: string[]): string {
  const type = apiVersion.includes("/") ? `${plural}.${apiVersion.split("/")[0]}` : plural;
  return shellCommand(["kubectl", verb, type, ref.name, ...(ref.namespace ? ["-n", ref.namespace] : []), ...flags]);
}

export function kubectlWrite(verb: "create" | "replace", { apiVersion, kind }: Resource, object: object): string {
  return withInput(
    `kubectl ${verb} -f -`,
    stringify({ apiVersion, kind, ...object }, { aliasDuplicateObjects: false }),
  );
}

export function writeCommands(files: Files, dir: string): string {
  const commands = Object.entries(files).map(([name, text]) => {
    const path = posix.join(dir, name);
    if (text === null) return shellCommand(["rm", "-r", path]);
    const parent = name.includes("/") ? `${shellCommand(["mkdir", "-p", posix.dirname(path)])}\n` : "";
    return parent + withInput(`cat >${shellCommand([path])}`, text);
  });
  return commands.join("\n");
}

export function pushCommands(
  dir: string,
  url: string,
  files: Files,
  { branch, tag, isFirst }: { branch: string; tag: string | undefined; isFirst: boolean },
): string {
  const git = (...args: string[]): string => shellCommand(["git", "-C", dir, ...args]);
  const commands = [
    isFirst && shellCommand(["git", "init", dir]),
    git("checkout", "-B", branch),
    writeCommands(files, dir),
    `${git("add", "--all")} && ${git("commit", "--allow-empty", "-m", "change")}`,
    tag && git("tag", tag),
    git("push", "--tags", url, branch),
  ];
  return commands.filter(Boolean).join("\n");
}

export function imageCommands(image: string, labels: Record<string, string> = {}): string {
  const flags = Object.entries(labels).flatMap(([name, value]) => ["--label", `${name}=${value}`]);
  return shellCommand(["crane", "mutate", "FUNCTION_IMAGE", ...flags, "--tag", image]);
}

export function startCommand(
  {
    args = [],
    cli,
    home,
    cloneDirectory,
    mirror,
  }: {
    home?: string | undefined;
    cloneDirectory?: string | undefined;
    mirror?: object | undefined;
    args?: string[] | undefined;
    cli?: { before?: string | undefined; latestMiddleware?: string | undefined } | undefined;
  },
  watch: string[] | "all",
): string {
  const lines = [
    `Start the operator${watch === "all" ? "" : ` with WATCH_NAMESPACE=${watch.join(",")}`} ${args.join(" ")}`.trim(),
    home && `Its HOME is ${home}`,
    cloneDirectory && `Its clone directory is ${cloneDirectory}`,
    mirror && "A proxy answers its requests for releases of func",
    cli?.latestMiddleware && `Its func calls the middleware ${cli.latestMiddleware} the latest`,
    cli?.before && `Its func is a script that first runs: ${cli.before}`,
  ];
  return lines.filter(Boolean).join("\n").replace(/^/gm, "# ");
}
