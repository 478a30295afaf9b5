import { subjectDown } from "../contract/failure.ts";
import type { SubjectRole } from "../contract/requirement.ts";
import { type RuntimeName, runtimeNames } from "../contract/runtimes.ts";
import { type Finished, runProcess } from "../process/group.ts";
import type { Descriptor } from "./descriptor.ts";

export interface ProbeContext {
  env: Record<string, string>;
  cwd: string;
  patience: number;
  signal: AbortSignal;
}

export interface CliFacts {
  version: string;
  /** All that `version` printed, by which a descriptor recognizes it. */
  identity: string;
  /** The images of its helper Pods. */
  helperImages: string[];
  /** For each runtime that it names. */
  latestMiddleware: Partial<Record<RuntimeName, string>>;
}

export interface PreparedCli extends CliFacts {
  name: string;
  command: string[];
  descriptor: Descriptor<"cli">;
}

const LIMIT_SECONDS = 60;

/** Runs a subject once to learn something about it. */
export async function probe(
  who: SubjectRole,
  command: string[],
  args: string[],
  context: ProbeContext,
): Promise<string> {
  const { code, stdout, stderr } = await tryProbe(who, command, args, context);
  if (code !== 0) throw subjectDown(who, "not-started", `"${args.join(" ")}" exited with ${code}`, stdout + stderr);
  return stdout;
}

async function tryProbe(who: SubjectRole, command: string[], args: string[], context: ProbeContext): Promise<Finished> {
  const [file = "", ...first] = command;
  const seconds = Math.ceil(LIMIT_SECONDS * context.patience);
  const deadline = AbortSignal.timeout(seconds * 1000);
  let output = "";
  try {
    return await runProcess(file, [...first, ...args], {
      ...context,
      signal: AbortSignal.any([context.signal, deadline]),
      onOutput: (text) => (output = (output + text).slice(-4096)),
    });
  } catch (error) {
    if (!deadline.aborted) throw error;
    throw subjectDown(who, "not-started", `"${args.join(" ")}" still ran after ${seconds}s`, output);
  }
}

export async function probeCli(who: SubjectRole, command: string[], context: ProbeContext): Promise<CliFacts> {
  const { code, stdout } = await tryProbe(who, command, ["version", "-o", "json"], context);
  try {
    const { knative, version, tarImage, socatImage, middlewareVersions } = JSON.parse(code === 0 ? stdout : "");
    const named = runtimeNames.map((runtime) => [runtime, middlewareVersions?.[runtime]?.http]);
    return {
      version: [version, knative && `(${knative})`].filter(Boolean).join(" ") || "unknown",
      identity: stdout,
      helperImages: [tarImage, socatImage].filter((image) => typeof image === "string" && image),
      latestMiddleware: Object.fromEntries(named.filter(([, latest]) => typeof latest === "string")),
    };
  } catch {
    // `version -o` came with knative-v1.21.
    const plain = await probe(who, command, ["version"], context);
    return {
      version: plain.trim().split("\n")[0]?.slice(0, 100) || "unknown",
      identity: plain,
      helperImages: [],
      latestMiddleware: {},
    };
  }
}
