import * as z from "zod";

const time = z.string().meta({ format: "date-time" });

const condition = z.object({
  type: z.string().max(316),
  status: z.enum(["True", "False", "Unknown"]),
  reason: z.string().min(1).max(1024),
  message: z.string().max(32768),
  observedGeneration: z.int().min(0).optional(),
  lastTransitionTime: time,
});

const inspection = z
  .object({
    key: z.string().describe("Stands for the spec and the git Secret that it was read with.").optional(),
    invoke: z.string(),
    deployer: z.string(),
    image: z.string().optional(),
    registry: z.string().optional(),
    registryInsecure: z.boolean().optional(),
  })
  .describe("What func.yaml said at the observed commit, so that a settled Function needs no clone.");

const build = z
  .object({
    key: z.string().describe("Stands for the build's inputs. New inputs get new attempts."),
    state: z.enum(["Running", "Succeeded", "Failed"]),
    attempts: z.int().min(0),
    commit: z.string(),
    target: z.string().describe("The image name that it pushes to."),
    middleware: z.string().describe("The latest middleware version at the time.").optional(),
    replaces: z.string().describe("The outdated middleware version, until the rebuilt function serves.").optional(),
    image: z.string().describe("The deployed image: when it began while Running, else when it ended.").optional(),
    message: z.string().describe("Why the last attempt failed.").optional(),
    retryAt: time.optional(),
  })
  .describe("The operator's last build, so that a restart neither repeats it nor forgets its failures.");

export const functionStatus = z
  .object({
    name: z.string().describe("The name in func.yaml, which is also the workload's."),
    runtime: z.string(),
    observedGeneration: z.int().min(0),
    conditions: z.array(condition).meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] }),
    git: z
      .object({
        resolvedBranch: z.string(),
        resolvedRevision: z.string(),
        observedCommit: z.string(),
        lastChecked: time,
      })
      .partial(),
    deployment: z
      .object({
        image: z.string(),
        imageBuilt: time,
        revision: z.string().describe("The commit that the image's label names."),
        middleware: z.string().describe("The middleware version in the image."),
        baseImage: z.string().describe("The base that its deploy asked for, which a rebuild keeps."),
        commit: z.string().describe("The full commit, when the operator built this image."),
        deployer: z.string(),
        runtime: z.string(),
        key: z.string().describe("Stands for the image and the credentials that its labels were read with."),
      })
      .partial(),
    middleware: z.object({
      current: z.string().optional(),
      available: z.string().describe("Set while the middleware is outdated.").optional(),
      autoUpdate: z.object({ enabled: z.boolean(), source: z.enum(["function", "operator"]) }),
      pendingRebuild: z.boolean(),
      lastRebuild: time.optional(),
    }),
    service: z.object({ url: z.string(), ready: z.string() }).partial(),
    history: z.array(z.object({ time, message: z.string() })).describe("Newest first, and at most 20."),
    owned: z.array(z.string()).describe("The workloads that are removed with this Function."),
    hostKeys: z
      .array(z.object({ server: z.string(), key: z.string().describe("Its line of known_hosts.") }))
      .describe("The key that each SSH server first showed, while the git Secret has no known_hosts."),
    inspection,
    build,
  })
  .partial();

export type FunctionStatus = z.infer<typeof functionStatus>;
export type FunctionCondition = z.infer<typeof condition>;
export type Inspection = z.infer<typeof inspection>;
export type BuildRecord = z.infer<typeof build>;
