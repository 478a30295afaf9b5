// The global setup of the unit tests: a directory for the packed package, which ends with the run.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";

declare module "vitest" {
  interface ProvidedContext {
    packedDir?: string;
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const dir = await mkdtemp(join(tmpdir(), "packed-"));
  project.provide("packedDir", dir);
  return () => rm(dir, { recursive: true, force: true });
}
