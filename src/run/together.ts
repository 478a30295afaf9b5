// Vitest runs one file at a time in each worker. Loaded as one, all scenarios wait for their turn at once, so the daemon
// can keep the machine busy and stop the shared operator only once, and the library is in memory only once.
import { describe, inject } from "vitest";
// Its fixture has to be defined outside any `describe`.
import "func-conformance";

for (const file of inject("funcConformanceFiles") ?? []) {
  describe.concurrent(file, async () => {
    await import(file);
  });
}
