import fc from "fast-check";
import { expect, test } from "vitest";
import { messageOf } from "../util/errors.ts";
import { proxyFor, proxyLogins, proxyVariables } from "./proxy.ts";

const both = { HTTP_PROXY: "plain:1", HTTPS_PROXY: "http://secure:2" };

test.each([
  ["https://a.test", both, "http://secure:2/"],
  ["http://a.test", both, "http://plain:1/"],
  ["https://a.test", { HTTP_PROXY: "plain:1" }, undefined],
  ["https://a.test", { HTTPS_PROXY: "", https_proxy: "socks5://lower:3" }, "socks5://lower:3"],
  ["https://a.test", { ...both, https_proxy: "lower:3" }, "http://secure:2/"],
  ["https://a.test", { ...both, no_proxy: "a.test" }, undefined],
  ["https://localhost.test", both, "http://secure:2/"],
])("%s with %o goes through %s", (url, env, proxy) => {
  expect(proxyFor(new URL(url), env)?.href).toBe(proxy);
});

test.each(["localhost:5001", "f.ns.localhost", "127.0.0.1", "127.8.0.2:80", "[::1]:6443", "0.0.0.0:6443"])(
  "%s never takes a proxy, not even a malformed one",
  (host) => expect(proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: "ftp://" })).toBeUndefined(),
);

test.each([
  ["*", "a.test", true],
  ["x, A.test", "b.a.test", true],
  ["a.test", "ba.test", false],
  [".a.test", "a.test", false],
  ["*.a.test", "b.a.test", true],
  ["a.test:443", "a.test", true],
  ["a.test:443", "a.test:6443", false],
  ["10.0.0.0/8", "10.96.0.1:6443", true],
  ["10.0.0.0/8,10.0.0.0/99,0.1", "11.0.0.1", false],
  ["10.0.0.1", "10.0.0.1", true],
  ["fd00::/8", "[fd12::1]", true],
  ["[fd12:0::1]:443", "[fd12::1]", true],
])("NO_PROXY=%s exempts %s: %s", (NO_PROXY, host, exempt) => {
  expect(proxyFor(new URL(`https://${host}`), { ...both, NO_PROXY }) === undefined).toBe(exempt);
});

test("no NO_PROXY is an error", () => {
  const piece = fc.constantFrom("10.0.0.1", "::", "/", "8", "999", ":", "[", "]", "%", ",", "*", ".", "a");
  const hosts = fc.constantFrom("a.test", "10.0.0.1", "[fd00::1]");
  const property = fc.property(fc.array(piece), hosts, (pieces, host) => {
    const proxy = proxyFor(new URL(`https://${host}`), { ...both, NO_PROXY: pieces.join("") });
    expect([undefined, "secure:2"]).toContain(proxy?.host);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each(["ftp://me:hush@p", "http://me:hush%@p", "http://me:1/hush@p", "me:hush@p:port"])(
  "%s is refused without being quoted",
  async (HTTPS_PROXY) => {
    const message = await (async () => proxyFor(new URL("https://a.test"), { HTTPS_PROXY }))().catch(messageOf);
    expect(message).toMatch(/^HTTPS_PROXY must be/);
    expect(message).not.toContain("hush");
  },
);

test("other programs get both cases, and this machine as an exception", () => {
  const exceptions = "corp,localhost,.localhost,127.0.0.1,127.0.0.0/8,::1,172.18.0.1";
  expect(proxyVariables({ https_proxy: "p:1", NO_PROXY: "corp", OTHER: "x" }, ["172.18.0.1"])).toEqual({
    HTTPS_PROXY: "p:1",
    https_proxy: "p:1",
    NO_PROXY: exceptions,
    no_proxy: exceptions,
  });
  expect(proxyVariables({ NO_PROXY: "corp" })).toEqual({});
});

test("a login is known as it is written and as it is sent", () => {
  expect(proxyLogins({ ...both, https_proxy: "me:p%40ss@p:1" })).toEqual(["me:p%40ss", "me:p@ss"]);
});
