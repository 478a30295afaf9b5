import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { readSecret } from "../credentials/reader.ts";
import { parseImageReference } from "../oci/reference.ts";
import { UsageError } from "../util/errors.ts";
import { checkEntry, checkReport } from "./check-command.ts";
import { toYaml } from "./fix-command.ts";
import { parseInput } from "./input.ts";
import { repair } from "./repair.ts";
import { judge } from "./verdicts.ts";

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
  .oneof({ weight: 6, arbitrary: fc.record({ auths, credsStore: junk }, { requiredKeys: ["auths"] }) }, auths, junk)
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
    fc.dictionary(fc.string({ minLength: 1 }), fc.string({ unit: "grapheme" }), {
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
          repaired.ok ? repaired.notes : repaired.problem,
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
    const { reading, consumers } = judge(after, name);
    expect(Object.values(consumers).filter(({ ok }) => !ok)).toEqual([]);
    expect(reading).toMatchObject({ credentials: before.ok && before.credentials, warnings: [] });
    expect(after.metadata).toEqual(written.metadata);
    expect(repair(after, name)).toMatchObject({ manifest: { data: repaired.manifest.data }, mustReplace: undefined });
  });
  fc.assert(property, { seed: SEED, numRuns: 300 });
});
