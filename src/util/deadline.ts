/** Aborts with any of the signals, or when the time is up. */
export function deadlineWith(ms: number, ...signals: AbortSignal[]): AbortSignal {
  const timeout = AbortSignal.timeout(ms);
  // Node 20 collects a timeout that has no listener and that only `any` holds, and it then never fires.
  timeout.addEventListener("abort", () => {});
  return AbortSignal.any([...signals, timeout]);
}
