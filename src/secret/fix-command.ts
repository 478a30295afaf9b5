import { dump } from "js-yaml";
import { QUOTING_SCHEMA } from "../kube/yaml-schema.ts";
import { parseImageReference } from "../oci/reference.ts";
import { type FileOptions, readSecrets } from "./input.ts";
import { type InputSecret, labelOf } from "./manifest.ts";
import { printJson, printNotes } from "./output.ts";
import { costsOf, type Repaired, repair } from "./repair.ts";

export interface FixOptions extends FileOptions {
  allowLoss?: boolean;
  allowWidening?: boolean;
}

/** `secret fix`. It prints every Secret or none, and resolves with the exit code: 1 when one cannot be fixed. */
export async function fix(file: string, options: FixOptions): Promise<number> {
  const image = parseImageReference(options.image);
  const { secrets, notes } = await readSecrets(file, image, options.name);
  const manifests: object[] = [];
  const [remarks, refusals]: [string[], string[]] = [[], []];

  for (const secret of secrets) {
    const repaired = repair(secret, image);
    if (!repaired.ok) {
      refusals.push(`Cannot fix ${repaired.problem}`);
      continue;
    }
    for (const { option, flag, what } of costsOf(repaired)) {
      if (options[option]) remarks.push(`Secret ${labelOf(secret)}: as ${flag} allows, it must ${what}`);
      else refusals.push(`Cannot fix Secret ${labelOf(secret)}: that would ${what}. Pass ${flag} to accept that`);
    }
    manifests.push(repaired.manifest);
    remarks.push(...remarksOn(secret, repaired).map((remark) => `Secret ${labelOf(secret)}: ${remark}`));
  }
  if (refusals.length > 0) {
    printNotes([...notes, ...refusals]);
    return 1;
  }

  if (!options.json) process.stdout.write(toYaml(manifests));
  else printJson(manifests.length > 1 ? { apiVersion: "v1", kind: "List", items: manifests } : manifests[0]);
  printNotes([...notes, ...remarks]);
  return 0;
}

function remarksOn({ metadata: { finalizers } }: InputSecret, { notes, mustReplace }: Repaired): string[] {
  if (!mustReplace) return notes;
  const how = "Save this to a file and keep the old manifest, since kubectl replace --force -f FILE deletes first";
  const held = Array.isArray(finalizers) && finalizers.length > 0;
  return [
    ...notes,
    `it must be replaced, not applied: ${mustReplace}. ${how}`,
    ...(held
      ? [`its finalizers (${finalizers.join(", ")}) are kept, and the old Secret goes only once they let it`]
      : []),
  ];
}

/** Whatever kubectl might take for something else than text, such as `on` or `0X1F`, is in quotes. */
export function toYaml(manifests: object[]): string {
  return manifests
    .map((manifest) => dump(manifest, { schema: QUOTING_SCHEMA, lineWidth: -1, noRefs: true }))
    .join("---\n");
}
