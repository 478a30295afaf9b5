import fc from "fast-check";
import { expect, test } from "vitest";
import { UsageError } from "../util/errors.ts";
import { formatImageReference, isLocalHost, parseImageReference } from "./reference.ts";

const digest = `sha256:${"a".repeat(64)}`;

test.each([
  ["node", { host: "docker.io", repository: "library/node" }],
  ["index.docker.io/me/app:1.0", { host: "docker.io", repository: "me/app", tag: "1.0" }],
  ["localhost/app", { host: "localhost", repository: "app" }],
  [`quay.io:443/a/b/c:v1@${digest}`, { host: "quay.io:443", repository: "a/b/c", tag: "v1", digest }],
  ["[::1]:5000/app:x", { host: "[::1]:5000", repository: "app", tag: "x" }],
])("reads %s", (text, expected) => {
  expect(parseImageReference(text)).toEqual(expected);
});

test.each(["", "App", "a b", "a/../b", "https://quay.io/a", "quay.io:99999/a", "a@sha256:12", "a\n", "a".repeat(600)])(
  "refuses %j",
  (text) => expect(() => parseImageReference(text)).toThrow(UsageError),
);

test("any text is either refused as bad input, or reads the same once it is written out", () => {
  const unit = fc.constantFrom("a", "B", "0", ".", "/", ":", "-", "_", "@", digest, "localhost", "[::1]");
  const property = fc.property(fc.string({ unit, maxLength: 9 }), (text) => {
    try {
      const reference = parseImageReference(text);
      expect(parseImageReference(formatImageReference(reference))).toEqual(reference);
    } catch (error) {
      expect(String(error)).toContain(`UsageError: ${JSON.stringify(text)}`);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 2_000 });
});

test("a long name that fails at its end is refused without backtracking for ever", () => {
  expect(() => parseImageReference(`quay.io/${"a".repeat(200)}!`)).toThrow(UsageError);
});

test("only names that cannot be on the internet are local", () => {
  const local = ["localhost", "localhost:5000", "127.0.0.1:1", "[::1]:1", "r.localhost:1", "r.svc.cluster.local"];
  const remote = ["localhost.example.com", "notlocalhost", "127.0.0.1.example.com", "10.0.0.1:5000"];
  expect([...local, ...remote].filter(isLocalHost)).toEqual(local);
});
