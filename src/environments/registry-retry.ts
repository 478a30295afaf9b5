import { TunnelRefused } from "../net/proxy.ts";
import { RegistryError } from "../oci/errors.ts";
import { isPassingStatus, type Passing, retrying } from "../util/retry.ts";

/** Repeats a step of set-up that a registry throttled or broke off. Blobs that have arrived are not sent again. */
export function despiteRegistry<T>(step: () => Promise<T>, signal: AbortSignal): Promise<T> {
  return retrying(step, mayPass, signal);
}

const PASSING = [
  /too ?many ?requests|QPS exceeded|\b(429|50[0234]) [A-Z]/i,
  // Go gives a proxy's answer to CONNECT without its number.
  /: (Bad Gateway|Service Unavailable)\b/,
  /time(d )?out\b|deadline exceeded/i,
  /connection reset|broken pipe|\bEOF\b|stream error|GOAWAY|connection lost/i,
  /server misbehaving|temporary failure in name resolution/i,
];

/** Whether the words of a container engine or runtime tell of a failure that the next pull may not meet. */
export function soundsPassing(message: string): boolean {
  return PASSING.some((words) => words.test(message));
}

function mayPass(error: unknown): Passing | undefined {
  if (!(error instanceof RegistryError)) return undefined;
  if (error.status !== undefined) return isPassingStatus(error.status) ? error : undefined;
  if (error.cause instanceof TunnelRefused) return isPassingStatus(error.cause.status) ? {} : undefined;
  const broken = error.kind === "connection" && !error.message.includes("ECONNREFUSED");
  return broken || error.kind === "timeout" ? {} : undefined;
}
