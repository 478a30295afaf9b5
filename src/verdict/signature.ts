import { createHash } from "node:crypto";
import { CRASH_LINE, type FailureData } from "../contract/failure.ts";
import { firstLine } from "../util/text.ts";
import { mask } from "./masks.ts";

/** In characters. The rest of a longer signature is stood for by its digest. */
const LONGEST = 500;
const MOST_LINES = 200;

/** What a program prints after any mistake: its usage, or a pointer to it. */
const USAGE = /(?:\b(?:run|see|try|use|for)\b[^:\n]{0,120}?(?:--help|[ '"`]help\b)|(?<![\w-] )\busage:).*$/im;
/** From here on, a crash or a usage text only differs by build. */
const TRAILER = /^(?:goroutine \d+ \[|\s+at .*:\d+|Usage:|Node\.js v\d)/m;

type Signable = Partial<Pick<FailureData, "step" | "cause" | "buildError" | "reason">>;

/** What tells one failure of a check from another, and is the same for one cause on any machine. */
export function signatureOf(failure: Signable): string {
  const { step, buildError } = failure;
  const signature =
    [step && mask(step), causeOf(failure) || "(nothing)"].filter(Boolean).join(": ") +
    (buildError ? ` | Build: ${essenceOf(buildError)}` : "");
  if (signature.length <= LONGEST) return signature.trimEnd();
  const start = signature.slice(0, LONGEST).replace(/\p{Cs}$/u, "");
  return `${start}… #${createHash("sha256").update(signature).digest("hex").slice(0, 8)}`;
}

/** The cause alone, masked. The author of a `Failure` that gives none has only its message to be known by. */
export function causeOf({ cause, reason = "" }: Signable): string {
  return cause === undefined ? mask(firstLine(reason)) : essenceOf(cause);
}

function essenceOf(output: string): string {
  const [start = ""] = output.trimStart().split(TRAILER, 1);
  const kept = start.split("\n", MOST_LINES);
  // A crash counts wherever it comes, even after a usage text.
  const crashes = output.split("\n").filter((line) => CRASH_LINE.test(line) && !kept.includes(line));
  const lines = [...kept.map((line) => line.replace(USAGE, "")), ...crashes.slice(0, MOST_LINES)];
  return lines.map(mask).filter(Boolean).join(" ") || mask(firstLine(output));
}
