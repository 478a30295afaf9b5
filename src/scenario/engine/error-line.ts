import { CRASH_LINE } from "../../contract/failure.ts";

/** The line on which a CLI says what went wrong. Its last is often a hint about --help, or the end of a stack. */
export function errorLine(said: string | Record<"output" | "stdout" | "stderr", string>): string {
  if (typeof said === "string") return errorIn(said);
  // The two streams arrive in no fixed order, so one may break into a line of the other.
  if (!said.stderr.split("\n").some(namesError)) return errorIn(said.output);
  const prompt = said.stdout.endsWith(": ") ? said.stdout.split("\n").at(-1) : "";
  return prompt + errorIn(said.stderr);
}

function errorIn(output: string): string {
  const lines = output.trim().split("\n");
  const at = lines.findIndex(namesError);
  const found = lines[at]?.trim();
  if (found === undefined) return buildError(lines);
  // Upstream's func announces a failed build, and then quotes its log.
  return found.endsWith(":") ? `${found} ${buildError(lines.slice(at + 1))}`.trim() : found;
}

function namesError(line: string): boolean {
  // After a prompt, the error stands in the middle of the line.
  return /^error\b/i.test(line) || CRASH_LINE.test(line) || line.includes(": Error: ");
}

/** Tekton's git-init logs JSON, and ends on a line that names no cause. git's own words are in the one before. */
function buildError(log: string[]): string {
  const last = lastLine(log);
  if (!last.includes('"caller":"git-init/')) return last;
  const byGit = log.map((line) => /^\s*\{"level":"error".*?\\n(fatal: [^\\]*)/.exec(line)).findLast(Boolean);
  return byGit?.[1] ?? last;
}

function lastLine(lines: string[]): string {
  return lines.findLast((line) => line.trim() && !/--help|^usage\b/i.test(line))?.trim() ?? "";
}

/** A condition's message, with a CLI's whole output, where it quotes that as Go does, cut down to the error in it. */
export function gistOf(message: string): string {
  const [, lead, quoted] = /^([^"\n]*)"((?:[^"\\]|\\.)*\\n)"/.exec(message) ?? [];
  if (quoted === undefined) return message;
  return lead + errorLine(quoted.replace(/\\(.)/g, (_, escaped: string) => ({ n: "\n", t: "\t" })[escaped] ?? escaped));
}
