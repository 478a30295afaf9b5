import { lookup } from "node:dns/promises";
import { expect, test, vi } from "vitest";
import { withDirectUrl } from "./direct-url.ts";

vi.mock("node:dns/promises");

const NAMES = { "f.here": ["::1", "127.0.0.1"], "f.elsewhere": ["192.0.2.1"], "127.0.0.1": ["127.0.0.1"] };

test.each([
  ["http://f.unknown", undefined, undefined],
  ["http://f.here", "127.0.0.1:80", undefined],
  ["https://f.here", "127.0.0.1:443", undefined],
  ["http://f.here", "127.0.0.1:8080", "functions answer at 127.0.0.1:8080, and their URLs lead to another port"],
  ["http://f.elsewhere", "127.0.0.1:80", "this machine does not resolve f.elsewhere to 127.0.0.1"],
  ["http://f.unknown", "127.0.0.1:80", "this machine does not resolve f.unknown to 127.0.0.1"],
])("%s with the ingress %s: %s", async (url, ingress, why) => {
  vi.mocked(lookup).mockImplementation(async (name) => NAMES[name].map((address) => ({ address })));
  const { features, whyMissing } = await withDirectUrl({ ingress, features: [], whyMissing: {} }, new URL(url));
  expect([features, whyMissing["env:direct-url"]]).toEqual([why ? [] : ["env:direct-url"], why]);
});
