import { Command } from "commander";
import { expect, test } from "vitest";
import { addFlags, type Flags, parseNamespaces } from "./options.ts";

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

test("reads WATCH_NAMESPACE", () => {
  expect(parseNamespaces(" a, b,,a\n")).toEqual(["a", "b"]);
  expect(() => parseNamespaces("a b")).toThrow('"a b" is not the name of a namespace');
});
