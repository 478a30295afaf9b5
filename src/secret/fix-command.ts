import { stringify } from "yaml";
import { parseImageReference } from "../oci/reference.ts";
import { type FileOptions, readSecrets } from "./input.ts";
import { labelOf } from "./manifest.ts";
import { printJson, printNotes } from "./output.ts";
import { repair } from "./repair.ts";

/** `secret fix`. Resolves with the exit code: 1 when a registry Secret cannot be fixed, or there is none. */
export async function fix(file: string, options: FileOptions): Promise<number> {
  const image = parseImageReference(options.image);
  const { secrets, notes } = await readSecrets(file, options.name);
  const manifests: object[] = [];
  let failed = false;

  for (const secret of secrets) {
    const say = (note: string): number => notes.push(`Secret ${labelOf(secret)}: ${note}`);
    const repaired = repair(secret, image);
    if (!repaired.ok) {
      failed = true;
      notes.push(`Cannot fix ${repaired.problem}`);
      continue;
    }
    manifests.push(repaired.manifest);
    for (const note of repaired.notes) say(note);
    if (repaired.mustReplace) {
      say(`it must be replaced, not applied: ${repaired.mustReplace}. Use kubectl replace --force -f FILE`);
      const { finalizers } = secret.metadata;
      if (Array.isArray(finalizers) && finalizers.length > 0) {
        say(`its finalizers (${finalizers.join(", ")}) are kept, and the old Secret goes only once they let it`);
      }
    }
  }

  if (!options.json) process.stdout.write(toYaml(manifests));
  else if (manifests.length > 1) printJson({ apiVersion: "v1", kind: "List", items: manifests });
  else if (manifests.length === 1) printJson(manifests[0]);
  printNotes(notes);
  return failed ? 1 : 0;
}

/** kubectl reads YAML 1.1, where a label such as `on` needs quotes to stay text. */
export function toYaml(manifests: object[]): string {
  const options = { compat: "yaml-1.1", lineWidth: 0, aliasDuplicateObjects: false } as const;
  return manifests.map((manifest) => stringify(manifest, options)).join("---\n");
}
