import { readFileSync } from "node:fs";
import { subset } from "semver";
import { expect, test } from "vitest";
import { packagePath } from "../src/util/package-root.ts";

test("every Node that package.json accepts is accepted by each locked package, as `npm ci` demands", () => {
  const read = (file) => JSON.parse(readFileSync(packagePath(file), "utf8"));
  const stated = read("package.json").engines.node;
  const refusing = Object.entries(read("package-lock.json").packages)
    .filter(([, { engines, optional }]) => engines?.node && !optional && !subset(stated, engines.node))
    .map(([name, { engines }]) => `${name}: ${engines.node}`);
  expect(refusing).toEqual([]);
});
