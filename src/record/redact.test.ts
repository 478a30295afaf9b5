import { createHash, generateKeyPairSync } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { newToken } from "../credentials/tokens.ts";
import { CredentialScan, Credentials, createRedactor } from "./redact.ts";

function named(values: string[]): Credentials {
  const credentials = new Credentials();
  for (const value of values) credentials.add(value, value);
  return credentials;
}
const findCredential = (text: string | Buffer, values: string[]) => named(values).namesIn(text)[0];

const base64 = (text: string) => Buffer.from(text).toString("base64");
const hex = (char: string, width: number) => char.charCodeAt(0).toString(16).padStart(width, "0");
const config = (password: string, user: string) =>
  JSON.stringify({ auths: { r: { auth: base64(`${user}:${password}`) } } });

/** Each takes the credential and some text of any length, which shifts the alignment. */
const encodings: Record<string, (secret: string, pad: string) => string> = {
  plain: (secret) => secret,
  base64: (secret, pad) => base64(pad + secret + pad),
  base64url: (secret, pad) => Buffer.from(pad + secret).toString("base64url"),
  "a Secret's data holding an auth": (secret, pad) => base64(" ".repeat(pad.length >> 1) + config(secret, pad)),
  "a Secret's data holding a password": (secret, pad) => base64(JSON.stringify({ pad, password: secret })),
  "wrapped base64": (secret, pad) => base64(pad.padEnd(50) + secret).replace(/.{76}/g, "$&\r\n  "),
  "a URL component": (secret) => encodeURIComponent(secret),
  "a form": (secret) => new URLSearchParams({ secret }).toString(),
  "a URL's password": (secret) =>
    Object.assign(new URL("http://u@h"), { password: secret.replaceAll("%", "%25") }).href,
  "lower-case percent-encoding throughout": (secret) => Buffer.from(secret).toString("hex").replace(/../g, "%$&"),
  "percent-encoded base64": (secret, pad) => encodeURIComponent(base64(pad + secret)),
  JSON: (secret) => JSON.stringify(secret),
  "JSON within JSON": (secret) => JSON.stringify(JSON.stringify({ secret })),
  "JSON in ASCII": (secret) => secret.replace(/[^a-z]/g, (char) => `\\u${hex(char, 4)}`),
};

const secrets = fc.string({ unit: fc.constantFrom(...'abcXYZ019 +/=&<>%"\\:@?~ü€😀'), minLength: 10, maxLength: 30 });

test.each(Object.entries(encodings))("finds and removes a credential written as %s", (_, encode) => {
  fc.assert(
    fc.property(secrets, fc.string({ maxLength: 8 }), (secret, pad) => {
      const text = `é before\n${encode(secret, pad)} | after ü`;
      expect(findCredential(text, ["something-else", secret])).toBe(secret);
      const redacted = createRedactor([secret])(text);
      expect(redacted).toMatch(/^é before\n.*\[redacted\].* \| after ü$/s);
      expect(findCredential(redacted, [secret])).toBeUndefined();
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("leaves no bit of a credential at the edges of its base64", () => {
  const redact = createRedactor(["correct-horse"]);
  expect(redact(`Basic ${base64("user:correct-horse")} sent`)).toBe("Basic [redacted] sent");
});

test("removes credentials that overlap, and all of one that contains another", () => {
  const redact = createRedactor(["abcdefgh", "efghijkl", "token", "token-with-more"]);
  expect(redact("abcdefghijkl, token-with-more, token")).toBe("[redacted], [redacted], [redacted]");
});

test("finds a key whole, indented, in a log line, and by a single line", () => {
  const key = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({
    type: "pkcs8",
    format: "pem",
  }) as string;
  const [armour = "", ...lines] = key.trim().split("\n");
  const redact = createRedactor([key]);
  for (const text of [key, key.replaceAll("\n", "\r\n    "), JSON.stringify({ key }), base64(key), `got ${lines[1]}`]) {
    expect(findCredential(text, [key])).toBe(key);
    for (const line of lines.slice(0, -1)) expect(redact(text)).not.toContain(line);
  }
  expect(findCredential(armour, [key])).toBeUndefined();
});

test("searches binary data for one of thousands of credentials that start alike", () => {
  const credentials = Array.from(
    { length: 3000 },
    (_, n) => `planted-${createHash("md5").update(`${n}`).digest("hex")}`,
  );
  const noise = Buffer.concat([
    createHash("shake256", { outputLength: 300_000 }).digest(),
    Buffer.from("planted-".repeat(999)),
  ]);
  expect(findCredential(noise, credentials)).toBeUndefined();
  expect(findCredential(Buffer.concat([noise, Buffer.from(base64(`x${credentials[2345]}`))]), credentials)).toBe(
    credentials[2345],
  );
});

test("notices a credential added to an array that it has seen", () => {
  const credentials = ["first-one"];
  expect(findCredential("the second-one", credentials)).toBeUndefined();
  credentials.push("second-one");
  expect(findCredential("the second-one", credentials)).toBe("second-one");
});

test("changes no other text, even given empty or tiny credentials", () => {
  const redact = createRedactor(["", "a", "not in any of them"]);
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), (text) => redact(text) === text),
    { seed: 1 },
  );
});

const base64url = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
const signature = "s1gnatur3-of_the_token".repeat(4);
const jwt = `${base64url({ alg: "ES256" })}.${base64url({ aud: ["https://kubernetes.default.svc"] })}.${signature}`;

test.each([jwt, newToken()])("token %# is redacted although nobody named it", (token) => {
  const redact = createRedactor([]);
  expect(redact(`{"token": "${token}"} and Bearer ${token} too`)).toBe(
    '{"token": "[redacted]"} and Bearer [redacted] too',
  );
  const encoded = btoa(`{"token":"${token}"}`);
  expect(redact(`data: ${encoded}, more`)).toBe("data: [redacted], more");
  expect(redact(`${encoded.replace(/.{64}/g, "$&\n")}, more`)).toBe("[redacted], more");
});

test("so is a Kubernetes token whose start was cut off", () => {
  expect(createRedactor([])(`${jwt.slice(5)} refused`)).toBe("[redacted] refused");
});

test("a scan finds a credential wherever the pieces of a long stream divide it", () => {
  for (const at of [1, 7, 12]) {
    const scan = new CredentialScan(named(["the-credential"]));
    scan.add(Buffer.from("x".repeat(2 ** 20) + "the-credential".slice(0, at)));
    scan.add(Buffer.from("the-credential".slice(at) + "y".repeat(2 ** 21)));
    expect(scan.names()).toEqual(["the-credential"]);
  }
});
