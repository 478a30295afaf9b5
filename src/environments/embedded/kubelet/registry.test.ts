import { expect, test } from "vitest";
import { limitIn } from "../refusal.ts";
import { foreignRegistry } from "./registry.ts";

test("a registry elsewhere is the stand-in's limit, unless no real node could reach it either", () => {
  expect(limitIn(foreignRegistry("quay.io"))?.what).toContain("quay.io");
  for (const host of ["registry.invalid", "a.example:5000", "registry.example.com"]) {
    expect(limitIn(foreignRegistry(host)), host).toBeUndefined();
  }
});
