import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { PathMap } from "./paths.ts";

const root = mkdtempSync(join(tmpdir(), "paths-"));
mkdirSync(join(root, "opt"));
afterAll(() => rmSync(root, { recursive: true }));

const paths = new PathMap(root, [
  { path: "/workspace", source: "/host/outer" },
  { path: "/workspace/source", source: "/host/inner" },
]);

test.each([
  ["/opt/app/main.js", `${root}/opt/app/main.js`],
  ["--dir=/workspace/source/fn", "--dir=/host/inner/fn"],
  ["/workspace/sources", "/host/outer/sources"],
  ["/opt/bin:/usr/bin:/workspace", `${root}/opt/bin:/usr/bin:/host/outer`],
  ['ls "/workspace" >/dev/null', 'ls "/host/outer" >/dev/null'],
])("%s is mapped", (text, mapped) => {
  expect(paths.inText(text)).toBe(mapped);
});

test.each(["http://host/opt/a", "localhost:5001/opt", "./opt", "$HOME/opt", "$(pwd)/opt", "/health/readiness", "/"])(
  "%s is left alone",
  (text) => {
    expect(paths.inText(text)).toBe(text);
  },
);
