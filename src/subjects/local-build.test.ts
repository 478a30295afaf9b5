import { expect, test } from "vitest";
import { planLocalBuild, whyNoLocalBuild } from "./local-build.ts";

const upstream = { name: "func", descriptor: {}, latestMiddleware: { node: "3", go: "v0", python: "0" } };
const reference = { name: "func-ref", descriptor: { builds: { runtime: "node" } }, latestMiddleware: { node: "3" } };

test.each([
  [upstream, "go", [], "darwin", expect.stringContaining("for Linux")],
  [upstream, "go", ["env:any-image"], "darwin", undefined],
  [upstream, "go", [], "linux", undefined],
  [upstream, "python", [], "darwin", undefined],
  [upstream, "node", [], "linux", "func builds no node functions that way"],
  [reference, "node", [], "darwin", undefined],
  [reference, "go", [], "linux", "func-ref builds no go functions that way"],
])("$0.name with a $1 function, the features $2 and $3", (cli, runtime, features, platform, why) => {
  expect(whyNoLocalBuild({ cli, toolchains: { obstacles: {} } }, runtime, features, platform)).toEqual(why);
});

const mirrored = { python: "mirror/python" };

test.each([
  ["python", [], mirrored, "--builder host --base-image localhost/node"],
  ["python", ["env:any-image"], {}, "--builder host"],
  ["python", ["env:any-image"], mirrored, "--builder host --base-image mirror/python"],
  ["go", [], mirrored, "--builder host"],
])("a %s function, with the features %j and the bases %j, is built with %s", (runtime, features, bases, flags) => {
  const subjects = { cli: upstream, toolchains: { mirroredBases: bases } };
  expect(planLocalBuild(subjects, runtime, { features, images: { node: "localhost/node" } }).flags.join(" ")).toBe(
    flags,
  );
});
