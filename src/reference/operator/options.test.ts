import { Command } from "commander";
import fc from "fast-check";
import { expect, test } from "vitest";
import { addFlags, type Flags, parseDuration, parseNamespaces } from "./options.ts";

const parse = (...args: string[]) =>
  addFlags(new Command().exitOverride().configureOutput({ writeErr: () => {} }))
    .parse(args, { from: "user" })
    .opts<Flags>();

test("takes the arguments of upstream's Deployment", () => {
  const flags = parse(
    "--leader-elect",
    "--health-probe-bind-address=:8081",
    "--disable-func-cli-update=true",
    "--func-cli-path=/func",
    "--metrics-bind-address=[::1]:8080",
    "--metrics-secure=false",
    "--zap-devel",
    "--zap-log-level=2",
  );
  expect(flags).toMatchObject({
    leaderElect: true,
    healthProbeBindAddress: { host: undefined, port: 8081 },
    metricsBindAddress: { host: "::1", port: 8080 },
    metricsSecure: false,
    funcCliPath: "/func",
    funcCliCheckInterval: 300_000,
    zapLogLevel: "debug",
  });
});

test("has upstream's defaults", () => {
  expect(parse()).toMatchObject({ metricsBindAddress: false, metricsSecure: true, leaderElect: false });
});

test.each([
  ["--metrics-secure=maybe", "true or false"],
  ["--metrics-bind-address=8080", "HOST:PORT"],
  ["--func-cli-check-interval=5", "a duration"],
  ["--func-cli-check-interval=0s", "a duration"],
  ["--build-timeout=1000h", "at most 24 days"],
  ["--max-concurrent-builds=0", "a number"],
])("refuses %s", (flag, message) => {
  expect(() => parse(flag)).toThrow(message);
});

test("reads Go's durations", () => {
  const upTo = (max: number) => fc.integer({ min: 1, max });
  const property = fc.property(upTo(99), upTo(99), upTo(99), upTo(999), (h, m, s, ms) => {
    expect(parseDuration(`${h}h${m}m${s}s${ms}ms`)).toBe(((h * 60 + m) * 60 + s) * 1000 + ms);
  });
  fc.assert(property, { seed: 1 });
});

test("reads WATCH_NAMESPACE", () => {
  expect(parseNamespaces(" a, b,,a\n")).toEqual(["a", "b"]);
  expect(() => parseNamespaces("a b")).toThrow('"a b" is not the name of a namespace');
});
