// The steps of a remote build: `func-ref-builder fetch|install|push`. The PipelineRun sets their variables.
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { runMain } from "../../process/run-main.ts";
import { messageOf } from "../../util/errors.ts";
import { pathVariables, requestVariables } from "./request.ts";
import type { Step } from "./step.ts";

// Tekton carries results in the container's termination message, of which each step gets about 2 KiB.
const MAX_ERROR_BYTES = 800;

const request = read(requestVariables);
const paths = read(pathVariables);
const home = dirname(fileURLToPath(import.meta.url));

runMain(
  load(process.argv[2]).then((run) =>
    run({ request, paths, home, dir: join(paths.workspace, "function"), env: process.env }),
  ),
  fail,
);

function fail(error: unknown): void {
  const message = messageOf(error);
  console.error(`Error: ${message}`);
  // A result reaches the CLI even when it may not read the pod's log, or the pod is gone.
  if (paths.errorResult) writeFileSync(paths.errorResult, shorten(message));
  process.exitCode = 1;
}

async function load(name: string | undefined): Promise<(step: Step) => Promise<void>> {
  if (!paths.workspace)
    throw new Error(`${pathVariables.workspace} is not set; this is a step of func-ref deploy --remote`);
  if (name === "fetch" && request.sourceImage) return (await import("./fetch-upload.ts")).fetchUpload;
  if (name === "fetch") return (await import("./fetch-git.ts")).fetchGit;
  if (name === "install") return (await import("./install.ts")).install;
  if (name === "push") return (await import("./push.ts")).push;
  throw new Error(`unknown step "${name}"; expected fetch, install or push`);
}

function read<Key extends string>(variables: Record<Key, string>): Record<Key, string> {
  const values = Object.entries<string>(variables).map(([key, variable]) => [key, process.env[variable] ?? ""]);
  return Object.fromEntries(values);
}

/** Keeps the start, which says what failed, and the end, where a tool says why. */
function shorten(message: string): string {
  const bytes = Buffer.from(message.replace(/[^\P{Cc}\n]/gu, ""));
  if (bytes.length <= MAX_ERROR_BYTES) return bytes.toString();
  return `${bytes.subarray(0, MAX_ERROR_BYTES / 2)} [...] ${bytes.subarray(-MAX_ERROR_BYTES / 2)}`;
}
