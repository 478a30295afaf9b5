// A descriptor says what a subject can do and how it is run. The user's config file holds two; the package ships more.
import { readdir } from "node:fs/promises";
import semver from "semver";
import * as z from "zod";
import { allSubjectFeatures, type SubjectFeature } from "../contract/features.ts";
import { runtimeNames } from "../contract/runtimes.ts";
import { UsageError } from "../util/errors.ts";
import { readSettings } from "../util/input-file.ts";
import { packagePath } from "../util/package-root.ts";

const env = z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string()).default({});

function common(prefix: "cli:" | "operator:"): {
  descriptor: z.ZodOptional<z.ZodString>;
  version: z.ZodOptional<z.ZodString>;
  env: typeof env;
  has: z.ZodDefault<z.ZodType<SubjectFeature[]>>;
  lacks: z.ZodDefault<z.ZodType<SubjectFeature[]>>;
} {
  const features = z.array(z.enum(allSubjectFeatures.filter((feature) => feature.startsWith(prefix)))).default([]);
  return { descriptor: z.string().optional(), version: z.string().optional(), env, has: features, lacks: features };
}

const cli = z.strictObject({
  ...common("cli:"),
  /** What it can build on this machine with no container engine. */
  builds: z.strictObject({ runtime: z.enum(runtimeNames), builder: z.string().optional() }).optional(),
  needsFuncUtil: z.boolean().optional(),
  /** Sets it to the older middleware that the package ships. */
  olderMiddlewareEnv: env,
  /** Added where it is driven by an operator that was written for another CLI. */
  standInEnv: env,
});

const operator = z.strictObject({
  ...common("operator:"),
  args: z.array(z.string()).default([]),
  /** Where a binary insists on cloning. */
  cloneDirectory: z
    .string()
    .regex(/^\/\w[\w.-]*$/, "expected a directory directly below /, such as /git-repos")
    .optional(),
  /** Or else the variable that tells it where to clone. */
  cloneVariable: z
    .string()
    .regex(/^[A-Za-z_]\w*$/)
    .optional(),
  /** Added where a scenario serves releases of func, whose address replaces `{{latest-release}}`. */
  releaseArgs: z.array(z.string()).default([]),
  /** The version of faas-js-runtime that an operator in a pod calls the latest. */
  latestMiddleware: z.string().optional(),
});

const config = z.strictObject({
  cli: cli.prefault({}),
  operator: operator.prefault({}),
  /** Overrules both descriptors and detection. */
  features: z.partialRecord(z.enum(allSubjectFeatures), z.boolean()).default({}),
});

const shipped = config.extend({
  kind: z.enum(["cli", "operator"]),
  /** A pattern in a CLI's `version -o json`, or in an operator's module or image. It ends where the version begins. */
  recognizedBy: z.string().optional(),
  /** The first release that it describes. It holds for every later build, until another descriptor takes over. */
  since: z.string().optional(),
  /** For the reference pair: the file in its directory. */
  program: z.string().optional(),
  printsManifest: z.strictObject({ args: z.array(z.string()), forAnotherCli: z.array(z.string()) }).optional(),
});

export type SubjectConfig = z.infer<typeof config>;
export type ShippedDescriptor = z.infer<typeof shipped> & { name: string };

/** A subject's descriptor, joined from the shipped one and the user's. */
export type Descriptor<Kind extends "cli" | "operator"> = SubjectConfig[Kind] & {
  /** The features that the user said it lacks. */
  denies: SubjectFeature[];
};

export async function readSubjectConfig(file: string | undefined): Promise<SubjectConfig> {
  const read = file === undefined ? config.parse({}) : await readSettings(file, config);
  for (const kind of ["cli", "operator"] as const) {
    const { descriptor, has, lacks } = read[kind];
    if (descriptor !== undefined) await shippedDescriptor(kind, descriptor);
    const both = has.find((feature) => lacks.includes(feature));
    if (both) throw new UsageError(`${file} lists ${both} under both ${kind}.has and ${kind}.lacks`);
  }
  return read;
}

let all: Promise<ShippedDescriptor[]> | undefined;

async function shippedDescriptors(kind: "cli" | "operator"): Promise<ShippedDescriptor[]> {
  const read = async (file: string): Promise<ShippedDescriptor> => ({
    name: file.replace(/\.yaml$/, ""),
    ...(await readSettings(packagePath("fixtures", "subjects", file), shipped)),
  });
  all ??= readdir(packagePath("fixtures", "subjects")).then((files) => Promise.all(files.sort().map(read)));
  return (await all).filter((descriptor) => descriptor.kind === kind);
}

/** `func@1.22.2` finds `func@1.22`, unless that very release has a descriptor. */
export async function shippedDescriptor(kind: "cli" | "operator", name: string): Promise<ShippedDescriptor> {
  const known = await shippedDescriptors(kind);
  const named = (wanted: string): ShippedDescriptor | undefined => known.find((other) => other.name === wanted);
  const found = named(name) ?? named(name.replace(/(@\d+\.\d+)\.\d+$/, "$1"));
  if (found) return found;
  const names = known.map((other) => other.name).join(", ");
  throw new UsageError(`${kind}.descriptor: there is no descriptor "${name}". There are: ${names}`);
}

/** The user's descriptor over the shipped one that it names, or else over the one that fits what the subject shows. */
export async function descriptorFor<Kind extends "cli" | "operator">(
  kind: Kind,
  own: SubjectConfig[Kind],
  identity: string,
): Promise<Descriptor<Kind>> {
  const isNamed = own.descriptor !== undefined;
  const found = isNamed ? await shippedDescriptor(kind, own.descriptor ?? "") : await recognize(kind, identity);
  const base = (found ?? config.parse({}))[kind];
  const has = [...base.has.filter((feature) => !own.lacks.includes(feature)), ...own.has];
  const lacks = [...base.lacks.filter((feature) => !own.has.includes(feature)), ...own.lacks];
  const isSet = ([, value]: [string, unknown]): boolean =>
    typeof value !== "object" || Object.keys(value ?? {}).length > 0;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(own).filter(isSet)),
    ...{ descriptor: found?.name, env: { ...base.env, ...own.env }, has, lacks },
    denies: isNamed ? lacks : own.lacks,
  };
}

// Go names a commit after v1.2.3 as a prerelease of v1.2.4. What `git describe` adds comes after its tag, and is left out.
const VERSION = String.raw`v?(?<version>\d+\.\d+\.\d+(?:-0\.\d{14})?)`;

/** The nearest descriptor at or before the subject's version. */
async function recognize(kind: "cli" | "operator", identity: string): Promise<ShippedDescriptor | undefined> {
  const fits = ({ recognizedBy, since }: ShippedDescriptor): boolean => {
    if (recognizedBy === undefined) return false;
    if (since === undefined) return new RegExp(recognizedBy).test(identity);
    const version = semver.valid(new RegExp(recognizedBy + VERSION).exec(identity)?.groups?.version);
    return version !== null && semver.gte(version, since);
  };
  const fitting = (await shippedDescriptors(kind)).filter(fits);
  return fitting.sort((a, b) => semver.rcompare(a.since ?? "0.0.0", b.since ?? "0.0.0"))[0];
}

/**
 * The values of the user's variables, any of which may be a secret. The shortest would blot out other text, and so would
 * a plain word such as `debug`, which counts only under a name that says that it is a secret.
 */
export function userSecretsOf({ cli, operator }: SubjectConfig): string[] {
  const values = [cli.env, operator.env].flatMap(Object.entries<string>).flatMap(([name, value]) => {
    const isSetting =
      /^(true|false)$/i.test(value) ||
      (/^[a-z]{1,9}$/.test(value) && !/pass|pwd|secret|token|key|auth|cred/i.test(name));
    return isSetting ? [] : value.split(/{{[\w-]+}}/);
  });
  return [...new Set(values)].filter((value) => value.length >= 4);
}

export const emptyConfig = (): SubjectConfig => config.parse({});
