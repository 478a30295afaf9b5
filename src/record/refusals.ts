import { uniq } from "es-toolkit";
import type { Entry } from "./entries.ts";
import { summaries } from "./lines.ts";

/** A line for each distinct request that was answered with 401 or 403, and for what a stand-in refused, in order. */
export function refusalsIn(entries: readonly Entry[]): string[] {
  const sorted = entries.toSorted((a, b) => a.time - b.time);
  const lastLogin = new Map<string, Entry>();
  for (const entry of sorted) {
    if ("auth" in entry && entry.auth !== "anonymous") lastLogin.set(`${entry.source} ${entry.repository}`, entry);
  }
  const isRefusal = (entry: Entry): boolean => {
    if (entry.source === "api") return entry.status === 401 || entry.status === 403;
    if (entry.source !== "git" && entry.source !== "registry") return entry.source === "refusal";
    if (entry.auth === "refused" || entry.status === 403) return true;
    // An anonymous 401 only tells a client to log in, unless it never does.
    const loggedInAt = lastLogin.get(`${entry.source} ${entry.repository}`)?.time ?? 0;
    return entry.status === 401 && entry.repository !== undefined && loggedInAt < entry.time;
  };
  return uniq(summaries(sorted.filter(isRefusal)));
}
