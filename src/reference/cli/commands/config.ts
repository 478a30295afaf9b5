import { UsageError } from "../../../util/errors.ts";
import { type Entry, type FuncYaml, faultsOf, saveFuncYaml, type Volume } from "../../func-yaml/index.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { functionDir, loadLocalFunction } from "../local-function.ts";
import { toYaml } from "../output.ts";

/** A list in func.yaml. */
interface Kind {
  section: "run" | "deploy";
  /** The field that tells its entries apart, and the flag that gives it. */
  field: string;
  flag: string;
  entriesOf(config: FuncYaml): Entry[];
  newEntry(flags: Flags): Entry;
}

const KINDS: Record<string, Kind> = {
  envs: {
    section: "run",
    field: "name",
    flag: "name",
    entriesOf: ({ run }) => run.envs,
    newEntry: (flags) => ({ name: flags.text("name"), value: flags.text("value") }),
  },
  labels: {
    section: "deploy",
    field: "key",
    flag: "name",
    entriesOf: ({ deploy }) => deploy.labels,
    newEntry: (flags) => ({ key: required(flags, "name"), value: flags.text("value") }),
  },
  volumes: {
    section: "run",
    field: "path",
    flag: "mount-path",
    entriesOf: ({ run }) => run.volumes,
    newEntry: (flags) => ({ ...volumeSource(flags), path: required(flags, "mount-path") }),
  },
};

export async function run(flags: Flags, context: Context): Promise<void> {
  const [name = "", action] = flags.operands;
  const kind = Object.hasOwn(KINDS, name) ? KINDS[name] : undefined;
  if (!kind || ![undefined, "add", "remove"].includes(action)) {
    throw new UsageError("config takes envs, labels or volumes, and then add, remove or nothing");
  }
  const { dir, config } = await loadLocalFunction(functionDir(flags, context));
  const before = kind.entriesOf(config);
  if (!action) {
    const isJson = flags.choice("output", ["human", "json", "yaml"]) === "json";
    return context.print(isJson ? `${JSON.stringify(before)}\n` : await toYaml(before));
  }

  const key = `${kind.section}.${name}`;
  const after = action === "add" ? [...before, kind.newEntry(flags)] : without(before, kind, flags);
  const changed = { ...config, [kind.section]: { ...config[kind.section], [name]: after } };
  // Removing an entry is how a faulty file gets repaired, so only a new one is checked.
  const fault = faultsOf(changed).find((text) => text.startsWith(`${key}.${before.length}`));
  if (fault) throw new UsageError(`func.yaml: ${fault}`);
  await saveFuncYaml(dir, { [key]: after.length > 0 ? after : undefined });
}

function without(entries: Entry[], { field, flag }: Kind, flags: Flags): Entry[] {
  const id = required(flags, flag);
  const rest = entries.filter((entry) => entry[field] !== id);
  if (rest.length === entries.length) throw new UsageError(`func.yaml has no entry "${id}" to remove`);
  return rest;
}

function volumeSource(flags: Flags): Volume {
  required(flags, "type");
  const type = flags.choice("type", ["configmap", "secret", "pvc", "emptydir"]);
  if (type === "emptydir") {
    return { emptyDir: { medium: flags.text("medium") || undefined, sizeLimit: flags.text("size") || undefined } };
  }
  const source = required(flags, "source");
  if (type === "pvc") return { persistentVolumeClaim: { claimName: source, readOnly: flags.boolean("read-only") } };
  return type === "secret" ? { secret: source } : { configMap: source };
}

function required(flags: Flags, name: string): string {
  const text = flags.text(name);
  if (!text) throw new UsageError(`--${name} is required`);
  return text;
}
