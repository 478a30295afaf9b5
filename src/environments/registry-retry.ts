import { RegistryError } from "../oci/errors.ts";
import { isPassingStatus, type Passing, retrying } from "../process/retry.ts";

/** Repeats a step of set-up that a registry throttled or broke off. Blobs that have arrived are not sent again. */
export function despiteRegistry<T>(step: () => Promise<T>, signal: AbortSignal): Promise<T> {
  return retrying(step, mayPass, signal);
}

/** Whether the words of a container engine or runtime tell of a failure that the next pull may not meet. */
export function soundsPassing(message: string): boolean {
  return /too ?many ?requests|\b(429|50[0234]) [A-Z]|QPS exceeded|time(d )?out\b|deadline exceeded|connection reset|\bEOF\b|server misbehaving/i.test(
    message,
  );
}

function mayPass(error: unknown): Passing | undefined {
  if (!(error instanceof RegistryError)) return undefined;
  if (error.status !== undefined) return isPassingStatus(error.status) ? error : undefined;
  const broken = error.kind === "connection" && !error.message.includes("ECONNREFUSED");
  return broken || error.kind === "timeout" ? {} : undefined;
}
