import { expect, test } from "vitest";
import { parityGaps, parityPage } from "./parity.ts";

const suites = (tests: Record<string, string | null>) => [{ title: "e2e", source: "its files", tests }];
const scenarios = [{ id: "cli-create", upstreamTests: ["Init", "Invoke"] }];

test("a test is covered only if a scenario names it and nothing is missing", () => {
  const listed = suites({ Init: null, Invoke: "A local run", Podman: "An engine" });

  expect(parityGaps(listed, scenarios)).toEqual([]);
  expect(parityPage(listed, scenarios)).toContain("| e2e | 3 | 1 | 1 | 1 |");
  expect(parityPage(listed, scenarios)).toContain(
    "| `Init` | covered | `cli-create` |  |\n| `Invoke` | partly | `cli-create` | A local run |\n| `Podman` | not |  | An engine |",
  );
});

test.each([
  [{ Init: null, Invoke: null, Podman: null }, 'No scenario names "Podman"'],
  [{ Init: null }, 'cli-create names the test "Invoke", which is not in'],
])("gap %#", (tests, message) => {
  expect(parityGaps(suites(tests), scenarios)).toEqual([expect.stringContaining(message)]);
});
