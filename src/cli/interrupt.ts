const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
// One Ctrl-C arrives twice under npx or `timeout`: from the terminal, and passed on by the parent.
const ECHO_MS = 1_000;

/** Turns the first signal into an abort, so that the command can clean up. A second one ends it at once. */
export function interruptSignal(): { signal: AbortSignal } & Disposable {
  const controller = new AbortController();
  let first: number | undefined;
  const interrupt = (name: string): void => {
    first ??= performance.now();
    // The daemon removes the environment when it sees this process go.
    if (performance.now() - first > ECHO_MS) process.exit(3);
    controller.abort(new Error(`interrupted by ${name}`));
  };
  for (const name of SIGNALS) process.on(name, interrupt);
  return {
    signal: controller.signal,
    [Symbol.dispose]: () => {
      for (const name of SIGNALS) process.off(name, interrupt);
    },
  };
}
