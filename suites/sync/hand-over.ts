import { posix } from "node:path";
import {
  type ApiFault,
  type CliOptions,
  Failure,
  type Fixtures,
  functionResources,
  intentOf,
  type Published,
} from "func-conformance";
import { refusal } from "../shared/developer.ts";
import { deployImage } from "../shared/images.ts";

/** The source that a Function names, in any schema. */
interface Location {
  url: string;
  ref: string | undefined;
  dir: string;
}

/** The fields of `spec.repository` that may hold each part. */
const FIELDS: Record<keyof Location, string[]> = { url: ["url"], ref: ["branch", "revision"], dir: ["path", "dir"] };

export interface HandOver {
  /** Requires that a Function, by default the one with the function's name, has these parts of a location. */
  expectLocation(wanted: Partial<Location>, name?: string): Promise<void>;
}

export interface HandOverOptions extends CliOptions {
  flags?: string[] | undefined;
  /** For the CLI's requests to the API server. */
  faults?: ApiFault[] | undefined;
}

/** Logs in, and deploys a ready image of the function. */
export async function handOver(
  { cli, cluster }: Fixtures,
  hello: Published,
  { flags = [], faults = [], ...options }: HandOverOptions,
): Promise<HandOver> {
  await cli.login(hello.project);
  const { image } = await hello.project.pushFunction({ name: hello.name });
  const proxy = await cluster.proxy();
  proxy.inject(...faults);

  const deploy: [string[], CliOptions] = [[...deployImage(image), ...flags], { ...options, access: proxy.access }];
  // Whether a refused hand-over is a warning or an error is the CLI's choice.
  const result = await (faults.length > 0 ? cli.run(...deploy) : cli.succeeds(...deploy));
  if (result.code !== 0) refusal(result, "a refused hand-over");

  // The API server tells the writer alone which fields the CRD has no place for.
  const warnings = proxy.writes.flatMap(({ resource, warnings = [] }) => (resource === "functions" ? warnings : []));
  const wasDropped = (field: string): boolean => warnings.some((text) => text.includes(`unknown field \\"${field}\\"`));
  return {
    async expectLocation(wanted: Partial<Location>, name = hello.name): Promise<void> {
      const { url, branch, revision, dir = "." } = intentOf(await cluster.get(functionResources, name));
      const found = { url, ref: (branch ?? revision)?.replace(/^refs\/heads\//, ""), dir: posix.join(dir, ".") };
      const step = (["url", "ref", "dir"] as const).find((part) => part in wanted && found[part] !== wanted[part]);
      if (!step) return;
      const details = { step, wanted: wanted[step], seen: found[step] ?? "none" };
      const dropped = FIELDS[step].map((field) => `spec.repository.${field}`).find(wasDropped);
      if (!dropped) throw new Failure(`The Function's ${step} is ${details.seen}, and not ${details.wanted}.`, details);
      throw new Failure(`The CLI wrote ${dropped}, which the operator's CRD does not have and has dropped.`, {
        ...details,
        owner: "pair",
        cause: `${dropped} dropped`,
      });
    },
  };
}
