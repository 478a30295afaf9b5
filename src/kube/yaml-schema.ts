// What plain values mean to go-yaml v2, with which Kubernetes reads YAML. It is neither YAML 1.1 nor 1.2.
import { DEFAULT_SCHEMA, FAILSAFE_SCHEMA, Type } from "js-yaml";

/** Stands for a plain `<<`, followed by a number, so that several in one map stay apart. YAML text has no NUL. */
export const MERGE_MARK = "\0<<";

const TRUE = /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
let merges = 0;

function numberOf(text: string): number | undefined {
  if (/^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/.test(text)) return Number.NaN;
  if (!/^[-+.\d]/.test(text)) return undefined;
  const [, sign, digits = ""] = /^([-+]?)(.*)$/s.exec(text.replaceAll("_", "")) ?? [];
  const prefixed = digits.replace(/^0(?=[0-7]+$)/, "0o");
  const isInteger = /^0(x[\da-f]+|o[0-7]+|b[01]+)$/i.test(prefixed) && BigInt(prefixed) < 2n ** 64n;
  if (!isInteger && !/^(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i.test(digits)) return undefined;
  const size = Number(isInteger ? prefixed : digits);
  // A commit such as 1234e567 is too large for a number, and so stays text.
  if (!Number.isFinite(size)) return undefined;
  return sign === "-" ? 0 - size : size;
}

function scalar(name: string, fits: (text: string) => boolean, construct: (text: string) => unknown): Type {
  return new Type(`tag:yaml.org,2002:${name}`, { kind: "scalar", resolve: (text) => fits(text ?? ""), construct });
}

export const KUBERNETES_SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar(
      "null",
      (text) => /^(~|null|Null|NULL|)$/.test(text),
      () => null,
    ),
    scalar(
      "bool",
      (text) => TRUE.test(text) || FALSE.test(text),
      (text) => TRUE.test(text),
    ),
    ...["int", "float"].map((name) => scalar(name, (text) => numberOf(text) !== undefined, numberOf)),
    // Not the library's own merge, which lets a key that stands before it win.
    scalar(
      "go-merge",
      (text) => text === "<<",
      () => `${MERGE_MARK}${merges++}`,
    ),
  ],
  explicit: [
    scalar(
      "binary",
      () => true,
      (text) => Buffer.from(text ?? "", "base64").toString(),
    ),
    // Any other tag is passed over.
    ...(["scalar", "sequence", "mapping"] as const).map((kind) => new Type("", { kind, multi: true })),
  ],
});

/** For writing: text is put in quotes if YAML 1.1, YAML 1.2 or Kubernetes would take it for something else. */
export const QUOTING_SCHEMA = DEFAULT_SCHEMA.extend({
  implicit: [scalar("go-number", (text) => numberOf(text) !== undefined, numberOf)],
});
