import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { suitesConfig } from "./src/run/config.ts";
import { ScenarioReporter } from "./src/run/reporter.ts";

export default defineConfig({
  test: {
    reporters: ["default", new ScenarioReporter()],
    projects: [
      {
        test: {
          name: "unit",
          include: ["src/**/*.test.ts", "hack/**/*.test.ts", "test/**/*.test.ts"],
          globalSetup: ["test/support/packed-main.ts"],
          // Many tests start real servers, and the first may have to fetch them.
          testTimeout: 300_000,
          hookTimeout: 300_000,
          // These tests often wait for a server. Vitest's own choice is a single worker on two cores.
          maxWorkers: Math.min(availableParallelism() + 1, 8),
        },
      },
      {
        // Only a run that has one of these files starts an environment.
        test: {
          ...suitesConfig(),
          name: "suites",
          globalSetup: ["dist/harness/setup.js"],
          include: ["suites/**/*.test.ts"],
          // Scenarios mostly wait, so this is bounded by memory, not by cores.
          maxWorkers: 3,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
