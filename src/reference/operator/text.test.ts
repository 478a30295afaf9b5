import fc from "fast-check";
import { expect, test } from "vitest";
import { redact, shorten } from "./text.ts";

test("a shortened text fits, keeps its end, and survives UTF-8", () => {
  const property = fc.property(fc.string({ unit: "binary", size: "large" }), (text) => {
    const short = shorten(`${text}cause`, 40);
    expect(short.length).toBeLessThanOrEqual(40);
    expect(short).toMatch(/cause$/);
    expect(Buffer.from(short).toString()).toBe(short);
  });
  fc.assert(property, { seed: 1 });
});

test("a secret is hidden as text, JSON, URL and base64", () => {
  const secret = 'p@ss "word"';
  const forms = [secret, JSON.stringify(secret), encodeURIComponent(secret), btoa(secret)];
  expect(redact(`\u001b[31m${forms.join(" ")}\n`, [secret, ""])).toBe('*** "***" *** ***=');
});
