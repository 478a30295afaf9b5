import { defineConfig } from "vitest/config";

// The project's own tests. Scenarios run through `func-conformance run`, which gives them an environment.
export default defineConfig({
  test: {
    include: ["src/**/*.test.ts", "hack/**/*.test.ts"],
    // Many tests start real servers, and the first may have to fetch them.
    testTimeout: 120_000,
    hookTimeout: 300_000,
  },
});
