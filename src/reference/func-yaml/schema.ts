import * as z from "zod";

// Scalars arrive as the text that was written, as Go's decoder gives them: a branch named 1.10 stays "1.10".
const text = z.string({ error: "expected text" }).optional();
const required = z.string({ error: "expected text" });
const flag = z
  .stringbool({
    truthy: ["true", "yes", "on", "y"],
    falsy: ["false", "no", "off", "n"],
    error: "expected true or false",
  })
  .optional();
const numeric = (pattern: RegExp, error: string): z.ZodOptional<z.ZodType<number, string>> =>
  z.string({ error }).regex(pattern, { error }).transform(Number).optional();
const count = numeric(/^\d{1,15}$/, "expected a whole number, 0 or more");
const amount = numeric(/^(\d{1,15}(\.\d*)?|\.\d+)$/, "expected a number, 0 or more");
const section = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape> =>
  z.object(shape, { error: "expected a mapping" });
const list = <Item extends z.ZodType>(item: Item): z.ZodDefault<z.ZodArray<Item>> =>
  z.array(item, { error: "expected a list" }).default([]);
const textMap = z.record(z.string(), required, { error: "expected a mapping" }).default({});

const variable = section({ name: text, value: text });
const scale = section({ min: count, max: count, metric: text, target: amount, utilization: amount });
const volume = section({
  path: text,
  secret: text,
  configMap: text,
  persistentVolumeClaim: section({ claimName: required, readOnly: flag }).optional(),
  emptyDir: section({ medium: text, sizeLimit: text }).optional(),
});

/** The file as it is written. Parsing drops the keys that it does not know. */
export const fileSchema = section({
  specVersion: text,
  name: z.string({ error: "expected the function's name" }),
  runtime: z.string({ error: "expected the function's runtime, such as node" }),
  created: text,
  registry: text,
  registryInsecure: flag,
  image: text,
  namespace: text,
  deployer: text,
  domain: text,
  invoke: text,
  scale: scale.optional(),
  build: section({
    builder: text,
    git: section({ url: text, revision: text, contextDir: text }).prefault({}),
    source: section({ url: text, revision: text, dir: text }).optional(),
    builderImages: textMap,
    buildpacks: list(required),
    buildEnvs: list(variable),
    baseImage: text,
    pvcSize: text,
    remoteStorageClass: text,
    volumes: list(z.unknown()),
  }).prefault({}),
  run: section({
    envs: list(variable),
    volumes: list(volume),
    startTimeout: text,
    kafka: z.unknown().optional(),
  }).prefault({}),
  deploy: section({
    namespace: text,
    image: text,
    deployer: text,
    annotations: textMap,
    labels: list(section({ key: required, value: text })),
    healthEndpoints: section({ liveness: text, readiness: text }).prefault({}),
    serviceAccountName: text,
    imagePullSecret: text,
    managementDisabled: flag,
    subscriptions: list(section({ source: required, filters: textMap })),
    options: section({
      scale: scale.prefault({}),
      resources: section({
        requests: section({ cpu: text, memory: text }).prefault({}),
        limits: section({ cpu: text, memory: text, concurrency: count }).prefault({}),
      }).prefault({}),
    }).prefault({}),
  }).prefault({}),
});

/** Every specVersion is read into the shape of 0.36.0. */
export function inOneShape(
  { scale, build: { source, ...build }, deploy, ...top }: File,
  unknownKeys: string[],
): FuncYaml {
  return {
    ...top,
    build: source ? { ...build, git: { url: source.url, revision: source.revision, contextDir: source.dir } } : build,
    deploy: scale ? { ...deploy, options: { ...deploy.options, scale } } : deploy,
    unknownKeys,
  };
}

/** The user's own defaults, in func's global config.yaml. */
export const globalSchema = section({
  registry: text,
  registryInsecure: flag,
  namespace: text,
  language: text,
  builder: text,
  deployer: text,
});

export type GlobalConfig = z.output<typeof globalSchema>;
type File = z.output<typeof fileSchema>;
export type FuncYaml = Omit<File, "scale" | "build"> & {
  build: Omit<File["build"], "source">;
  /** The dotted paths of what was passed over. */
  unknownKeys: string[];
};
export type Variable = z.output<typeof variable>;
export type Volume = z.output<typeof volume>;
