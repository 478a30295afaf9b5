import { createHash } from "node:crypto";
import { firstLine } from "../util/text.ts";
import { mask, maskAsVersion1 } from "./masks.ts";

export const CAUSE = " | Cause: ";
const NO_REASON = "no reason given";
/** In characters. The rest of a longer signature is stood for by its digest. */
const LONGEST = 500;
const MOST_LINES = 200;

/** What a program prints after any mistake: its usage, or a pointer to it. */
const USAGE = /(?:\b(?:run|see|try|use|for)\b[^:\n]{0,120}?(?:--help|[ '"`]help\b)|(?<![\w-] )\busage:).*$/im;
/** From here on, a crash or a usage text only differs by build. */
const TRAILER = /^(?:goroutine \d+ \[|\s+at .*:\d+|Usage:|Node\.js v\d)/m;
/** The last line of a crash. */
const STACK_END = /\.go:\d+(?: \+0x[\da-f]+)?$|Node\.js v[\d.]+$/;
/** How an assertion's message abbreviates a value. */
export const ELIDED = /Array\(\d+\)|…\(\d+\)|…['"]|Object \(/;

/** What tells one failure from another, and is the same for one cause on any machine. */
export function signatureOf(
  { cause, reason = "", seen }: { cause?: string; reason?: string; seen?: string },
  volatile: readonly string[] = [],
): string {
  const masked = (text: string): string => {
    const lines = text.split("\n", MOST_LINES).map((line) => mask(line, volatile));
    return lines.filter(Boolean).join(" ");
  };
  let signature = masked(essenceOf(cause ?? "")) || masked(causeIn(reason)) || NO_REASON;
  if (seen && ELIDED.test(signature)) signature += ` | Seen: ${masked(seen)}`.trimEnd();
  if (signature.length <= LONGEST) return signature;
  const start = signature.slice(0, LONGEST).replace(/\p{Cs}$/u, "");
  return `${start}… #${createHash("sha256").update(signature).digest("hex").slice(0, 8)}`;
}

/** Whether a line would be the same for any mistake or any crash. */
export function saysNothing(line: string): boolean {
  return USAGE.test(line) || STACK_END.test(line);
}

function essenceOf(output: string): string {
  const lines = (output.trimStart().split(TRAILER, 1)[0] ?? "").split("\n", MOST_LINES);
  return lines.map((line) => line.replace(USAGE, "")).join("\n");
}

/** For a failure that gives no cause: the first line of its reason, or the subject's error where that line has none. */
function causeIn(reason: string): string {
  const headline = firstLine(reason);
  const stated = statedCause(reason) ?? crashOfOperator(reason);
  if (!saysNothing(headline)) return stated ? headline + CAUSE + stated : headline;
  const output = essenceOf(reason.trimStart().slice(headline.length).replace(/^ {2}/gm, ""));
  const lines = output.split("\n").filter((line) => line.trim() && !line.startsWith("$ "));
  const error = stated ?? lines.find((line) => /^(?:error|panic|fatal)/i.test(line)) ?? lines.at(-1) ?? "";
  return `${headline.replace(USAGE, "").replace(/(?<!\S)\S*\.go:\d+.*$|Node\.js v[\d.]+$/, "")} ${error}`;
}

function statedCause(reason: string): string | undefined {
  return /^[^\n]*\nCause: ([^\n]*\S)/.exec(reason.trimStart())?.[1];
}

/** Every Go panic exits with 2, so only the end of the operator's output tells one from another. */
function crashOfOperator(reason: string): string | undefined {
  if (!reason.startsWith("The operator exited")) return undefined;
  return reason.match(/(?<=^ {2})(?:panic|fatal error|\w*Error(?: \[\w+\])?): .*/gm)?.at(-1);
}

/** The signature of version 1: the first line of a reason, and the second if it starts with "Cause: ". */
export function wordingOf(reason: string, volatile: readonly string[] = []): string {
  const headline = maskAsVersion1(firstLine(reason), volatile) || NO_REASON;
  const cause = statedCause(reason);
  return cause ? headline + CAUSE + maskAsVersion1(cause, volatile) : headline;
}
