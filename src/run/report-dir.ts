import { access, constants, mkdir } from "node:fs/promises";
import { isDiskFull, messageOf, UsageError } from "../util/errors.ts";

export async function prepareReportDir(dir: string): Promise<void> {
  try {
    await mkdir(dir, { recursive: true });
    await access(dir, constants.W_OK);
  } catch (error) {
    const message = `cannot write reports to ${dir}: ${messageOf(error)}`;
    throw isDiskFull(error) ? new Error(message) : new UsageError(message);
  }
}
