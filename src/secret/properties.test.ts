import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { fileWith, runSecret } from "../../test/support/secrets.ts";
import { parseDockerConfig, readEntry } from "../credentials/docker-config.ts";
import { documentOf, readSecret } from "../credentials/reader.ts";
import { portableSecret } from "../credentials/secret.ts";
import { parseImageReference } from "../oci/reference.ts";
import { UsageError } from "../util/errors.ts";
import { auditFunctions } from "./audit.ts";
import { checkEntry, checkReport } from "./check-command.ts";
import { toYaml } from "./fix-command.ts";
import { parseInput } from "./input.ts";
import { repair } from "./repair.ts";
import { judge, troubleWith } from "./verdicts.ts";

const SEED = 4081;
const MARK = "Zq7hunter9Xv";
const base64 = (text: string): string => Buffer.from(text).toString("base64");
/** The mark itself, and the part of its base64 that does not depend on what comes before, at each of three offsets. */
const LEAK = new RegExp(
  [MARK.slice(2, -2), ...[0, 1, 2].map((shift) => base64(MARK.slice(shift)).slice(0, 10))].join("|"),
);

const image = fc
  .constantFrom("registry.example.com/team-a/hello", "localhost:5001/team-a/hello", "team-a/hello")
  .map(parseImageReference);
const key = fc
  .tuple(
    fc.constantFrom("", "", "https://", "http://", `https://me:${MARK}@`),
    fc.constantFrom(
      "registry.example.com",
      "Registry.Example.com",
      "*.example.com",
      "registry.*.com",
      "localhost:5001",
      "docker.io",
      "index.docker.io",
      "registry-1.docker.io",
      "other.net:x",
      "__proto__",
    ),
    fc.constantFrom("", "", "", "/", "/v1/", "/v2", "/team", "/team-a", "/team-a/", "/team-a/hello", "/team-b"),
  )
  .map((parts) => parts.join(""));
const username = fc.constantFrom("ci", "other", "üser", "ci\r\n", "a:b", "");
const password = fc
  .tuple(fc.string({ unit: "binary", maxLength: 3 }), fc.constantFrom("", "\n", ":", " "))
  .map((ends) => ends.join(MARK));
const auth = fc.tuple(username, password).map(([user, pass]) => base64(`${user}:${pass}`));
const junk = fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.constantFrom(MARK, [MARK], { [MARK]: MARK }, base64(MARK)));
const entry = fc.oneof(
  { weight: 3, arbitrary: fc.record({ username, password }) },
  {
    weight: 3,
    arbitrary: fc.record({
      auth: fc.oneof(
        auth,
        auth.map((text) => text.replaceAll("=", "")),
      ),
    }),
  },
  fc.dictionary(fc.constantFrom("auth", "Password", "identitytoken", "registrytoken", "email"), fc.oneof(auth, junk)),
  junk,
);
const auths = fc.dictionary(key, entry, { minKeys: 1, maxKeys: 6 });
const config = fc
  .oneof(
    {
      weight: 6,
      arbitrary: fc.record(
        { auths, credsStore: junk, credHelpers: fc.dictionary(key, fc.constant("x")) },
        { requiredKeys: ["auths"] },
      ),
    },
    auths,
    junk,
  )
  .map((value) => JSON.stringify(value));
const manifest = fc
  .tuple(
    fc.constantFrom(
      ["kubernetes.io/dockerconfigjson", ".dockerconfigjson"],
      ["kubernetes.io/dockercfg", ".dockercfg"],
      ["Opaque", "config.json"],
    ),
    config,
    fc.boolean(),
    fc.dictionary(fc.stringMatching(/^[a-z0-9]{1,4}$/), fc.string({ unit: "grapheme" }), {
      minKeys: 1,
      maxKeys: 2,
      noNullPrototype: true,
    }),
  )
  .map(([[type, name], text, encoded, annotations]) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "pull", annotations },
    type,
    ...(encoded ? { data: { [name]: base64(text) } } : { stringData: { [name]: text } }),
  }));
const file = fc.oneof(
  config,
  manifest.map((value) => JSON.stringify(value, null, 2)),
  manifest.map((value) => stringify(value)),
);
const damaged = fc
  .tuple(file, fc.nat(), fc.nat(3), fc.constantFrom("", ...`"'{}[]:,*&!|>#%@\t\n\\`, "\n---\n", "!!binary ", "<<: "))
  .map(([text, at, cut, put]) => text.slice(0, at % text.length) + put + text.slice((at % text.length) + cut));

test("no input crashes check, or gets a credential into what it prints", () => {
  const input = fc.oneof(
    file.map((text) => Buffer.from(text)),
    damaged.map((text) => Buffer.from(text)),
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  );
  const property = fc.property(input, image, (bytes, name) => {
    let printed: unknown;
    try {
      const { secrets, notes } = parseInput(bytes, "file");
      printed = secrets.map((secret) => {
        const [judgement, repaired] = [judge(secret, name), repair(secret, name)];
        return [
          notes,
          checkEntry(secret, judgement),
          checkReport(secret, judgement, name),
          repaired.ok ? [repaired.notes, repaired.losses, repaired.widenings] : repaired.problem,
        ];
      });
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      printed = error.message;
    }
    expect(JSON.stringify(printed)).not.toMatch(LEAK);
  });
  fc.assert(property, { seed: SEED, numRuns: 1000 });
});

test("fix mends every Secret that holds a password for the image, and what it prints passes check unchanged", () => {
  const property = fc.property(manifest, image, (written, name) => {
    const before = readSecret(written, name);
    fc.pre(before.ok && before.credentials.kind === "password");
    const repaired = repair(written, name);
    if (!repaired.ok) throw new Error(repaired.problem);

    const [after = written] = parseInput(Buffer.from(toYaml([repaired.manifest])), "output").secrets;
    expect(troubleWith(after, name)).toBeUndefined();
    expect(readSecret(after, name)).toMatchObject({ credentials: before.ok && before.credentials });
    expect(after.metadata).toEqual(written.metadata);
    const again = { manifest: { data: repaired.manifest.data }, mustReplace: undefined, losses: [], widenings: [] };
    expect(repair(after, name)).toMatchObject(again);
  });
  fc.assert(property, { seed: SEED, numRuns: 300 });
});

test("unless fix says so, every login is still there, and none serves an image that it did not serve", () => {
  const hosts = [
    "registry.example.com",
    "registry.example.com:443",
    "other.example.com",
    "localhost:5001",
    "docker.io",
  ];
  const paths = ["x", "team/x", "team-a/x", "team-a/hello", "team-a/hello2", "team-b/x"];
  const images = hosts.flatMap((host) => paths.map((repository) => ({ host, repository })));
  const loginFor = (secret, name) => readSecret(secret, name).credentials;
  const property = fc.property(manifest, image, (written, name) => {
    const repaired = repair(written, name);
    fc.pre(repaired.ok && repaired.losses.length === 0);
    const [before, after] = [written, repaired.manifest].map((secret) => documentOf(secret).bytes);
    const kept = parseDockerConfig(after).entries;
    for (const [key, entry] of parseDockerConfig(before).entries) {
      if (entry === null || JSON.stringify(entry) === "{}") continue;
      if (!isDeepStrictEqual(kept.get(key), entry)) expect(readEntry(kept.get(key))).toEqual(readEntry(entry));
    }
    const [was, is] = [before, after].map((bytes) => JSON.parse(bytes));
    expect([is.credsStore, is.credHelpers]).toEqual([was.credsStore, was.credHelpers]);
    if (repaired.widenings.length > 0) return;
    for (const other of images.filter((one) => loginFor(written, one))) {
      expect(loginFor(repaired.manifest, other), JSON.stringify(other)).toEqual(loginFor(written, other));
    }
  });
  fc.assert(property, { seed: SEED, numRuns: 150 });
});

test("check exits with 0 exactly where audit finds nothing", async () => {
  const unset = JSON.stringify({ auths: { "registry.example.com": { auth: base64("ci:$PASSWORD") } } });
  const pull = fc
    .oneof({ weight: 9, arbitrary: config }, fc.constant(unset))
    .map((text) => ({ apiVersion: "v1", kind: "Secret", metadata: { name: "pull" }, ...portableSecret(text) }));
  const codes = new Set();
  const property = fc.asyncProperty(fc.oneof(manifest, pull), image, fc.boolean(), async (written, name, mend) => {
    const secret = (mend && repair(written, name).manifest) || written;
    const reference = `${name.host}/${name.repository}`;
    const status = { deployment: { image: reference } };
    const items = [{ metadata: { name: "f" }, spec: { registry: { authSecretRef: { name: "pull" } } }, status }];
    const { findings } = await auditFunctions({ pages: () => [{ items }], find: async () => secret }, undefined);
    const args = ["check", await fileWith(secret), "--image", reference];
    const { code } = await runSecret(args).catch((error) => ({ code: error instanceof UsageError ? 2 : error }));
    codes.add(code);
    expect(code === 0).toBe(findings.length === 0);
  });
  await fc.assert(property, { seed: SEED, numRuns: 300 });
  expect(codes).toEqual(new Set([0, 1, 2]));
});
