import { execFileSync } from "node:child_process";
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

const awkward = `/my files/it's "$HOME" (1) & \\ #é`;

test.each([
  "printf %s /data/a",
  'printf %s "/data/a"',
  "printf %s '/data/a'",
  'file=/data/a; printf %s "$file"',
  'printf %s "$(printf %s /data/a)"',
  'printf %s "$(printf %s "/data/a")"',
  "# don't split\nprintf %s /data/a",
  `: "it's # <<here" \\' '\\'; printf %s /data/a`,
  "cat <<END\n/data/a\nEND",
  "cat <<'END'\n/data/a\nEND",
  "cat <<END\n$(printf %s /data/a)\nEND",
  ": <<-END\n\tit's\n\tEND\nprintf %s /data/a",
])("a shell reads the machine's path as one word in %j", (script) => {
  const [shell, ...args] = new PathMap(root, [{ path: "/data", source: awkward }]).inCommand(["sh", "-ec", script]);
  expect(execFileSync(shell, args, { encoding: "utf8" }).trim()).toBe(`${awkward}/a`);
});

test("only a shell's script is escaped", () => {
  const spaced = new PathMap(root, [{ path: "/data", source: "/my files" }]);
  expect(spaced.inCommand(["wc", "-c", "/data/a"])).toEqual(["wc", "-c", "/my files/a"]);
  expect(spaced.inCommand(["sh", "-c", ":", "/data/a"])).toEqual(["sh", "-c", ":", "/my files/a"]);
});

test("an image's /usr hides only what it holds", () => {
  mkdirSync(join(root, "usr/libexec/s2i"), { recursive: true });
  expect(paths.inText("/usr/bin/env /usr/libexec/s2i/run")).toBe(`/usr/bin/env ${root}/usr/libexec/s2i/run`);
  expect(paths.inText("image:///usr/libexec/s2i")).toBe("image:///usr/libexec/s2i");
});

test("every directory of PATH is the container's own, even /", () => {
  expect(paths.searchPath("/:/workspace/bin:relative", "/machine")).toBe(`${root}/:/host/outer/bin:/machine`);
});

test("an image whose PATH is only / finds none of the machine's programs", () => {
  expect(paths.searchPath("/", "/machine")).toBe(`${root}/`);
});
