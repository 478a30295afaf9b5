import fc from "fast-check";
import { expect, test } from "vitest";
import { subjectDown } from "../contract/failure.ts";
import { signatureOf, wordingOf } from "./signature.ts";

test.each([
  ["dial tcp 127.0.0.1:41233: refused", "dial tcp <ip>:<port>: refused"],
  [
    "GET http://localhost:5001/v2/ and [::1]:80 on port 8080",
    "GET http://localhost:<port>/v2/ and <ip>:<port> on port <port>",
  ],
  [`registry.local:39001/fn@sha256:${"ab12".repeat(16)} is gone`, "registry.local:<port>/fn@<digest> is gone"],
  [`built ${"0f".repeat(20)}, not 1a2b3c4`, "built <hash>, not <hash>"],
  ["2030-01-02T03:04:05.678Z E0102 03:04:05.123456 no", "<time> <time> no"],
  ["not Ready within 30s, after 1m2.5s and 12 times", "not Ready within <duration>, after <duration> and <n> times"],
  ["open /tmp/func-123/x/func.yaml: no such file", "open <tmp>/func.yaml: no such file"],
  ['in "/private/var/folders/ab/T/run-Xy12Zq"', 'in "<tmp>"'],
  ["uid 0a1b2c3d-1111-2222-3333-444455556666 of run-x7k2p", "uid <uid> of run-<suffix>"],
  ["\n  the cause  \nand more", "the cause"],
  ["exited with 2\nCause: panic: in /tmp/a-1\n\nmore", "exited with 2 | Cause: panic: in <tmp>"],
  ["exited with 2\n\nCause: only the second line counts", "exited with 2"],
  ["pod hello-2cf24d-1-build-0d865c-pod", "pod hello-<hash>-1-build-<hash>-pod"],
  ["", "no reason given"],
])("masks %j", (reason, signature) => {
  expect(wordingOf(reason)).toBe(signature);
  expect(signatureOf({ reason })).toBe(signature.replace("<tmp>", "<path>"));
});

test.each([
  "got 401, wanted 200",
  "status:403 from git-https",
  "runs 2.4.0; the latest is 3.0.2",
  "GET /v2/team/hello/manifests/latest and /apis/serving.knative.dev/v1 gave 403",
  "a message matching /outside|inside/i in /git-repos/neighbour/func.yaml",
  "high memory usage: over the limit",
  "image node:20 of k8s has 2 builds",
  "secret does not contain key .dockerconfigjson",
])("keeps %j, which tells causes apart", (reason) => {
  expect(signatureOf({ reason })).toBe(reason);
});

test("masks the longest generated name first, and takes names literally", () => {
  expect(signatureOf({ cause: "ns-a.b-2/fn in ns-a.b, not ns-aXb" }, ["ns-a.b", "ns-a.b-2", ""])).toBe(
    "<name>/fn in <name>, not ns-aXb",
  );
});

test("is the same whatever the names, ports, commits and times of a run", () => {
  const run = fc.record({
    name: fc.stringMatching(/^git-poll-[a-z0-9]{5}$/),
    port: fc.integer({ min: 1024, max: 65_535 }),
    commit: fc.stringMatching(/^[0-9a-f]{7,40}$/),
    at: fc.date({ min: new Date(0), max: new Date(4e12), noInvalidDate: true }),
  });
  fc.assert(
    fc.property(run, ({ name, port, commit, at }) => {
      const reason = `${at.toISOString()} ${name}/fn: clone http://127.0.0.1:${port}/${name}.git at ${commit} into /tmp/${name}: 403`;
      expect(signatureOf({ reason }, [name])).toBe(
        "<time> <name>/fn: clone http://<ip>:<port>/<name>.git at <hash> into <path>: 403",
      );
    }),
    { seed: 1 },
  );
});

test("is made from the cause, so that no rewording changes it", () => {
  const cause = "SourceReady=False GitCloneFailed";
  expect(signatureOf({ cause, reason: "Function hello was never ready" })).toBe(cause);
  expect(signatureOf({ cause: " \n", reason: "no cause" })).toBe("no cause");
});

test.each([
  ["error: unknown flag: --output\nRun func --help for usage.", "error: unknown flag: --output"],
  ["Error: no such runtime. See 'func create --help'", "Error: no such runtime."],
  ["Error: too many arguments\nUsage:\n  func list [flags]\n\nFlags:\n  -o", "Error: too many arguments"],
  ["panic: nil map\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:6 +0xf", "panic: nil map"],
  ["TypeError: x is null\n    at main (/opt/a/b.js:1:2)\n\nNode.js v20.19.0", "TypeError: x is null"],
  ["fault at pc=0x2c95715 in /home/ann/go/func/cmd/root.go:305 +0x775", "fault at pc=<address> in <source>"],
  ["fork/exec /home/ann/bin/func: denied", "fork/exec <path>: denied"],
  ["open /Users/bo/work/func.yaml: no such file", "open <path>/func.yaml: no such file"],
])("keeps of the cause %j only what names it", (cause, signature) => {
  expect(signatureOf({ cause })).toBe(signature);
});

test.each([
  ["panic: nil map\n\ngoroutine 7 [running]:\n\t/src/main.go:6 +0xf", " | Cause: panic: nil map"],
  ["Error: retried\nTypeError: x is null\n    at f (/opt/a/b.js:1:2)", " | Cause: TypeError: x is null"],
  ["a line that any run might end on", ""],
])("of an operator that exits after %j names its crash", (output, crash) => {
  const reason = subjectDown("The operator exited with 2.", `reconciling\n${output}`).message;
  expect(signatureOf({ reason })).toBe(`The operator exited with 2.${crash}`);
  expect(wordingOf(reason)).toBe("The operator exited with 2.");
});

test("a long cause is cut, and still tells apart two that differ only at the end", () => {
  const [one, other] = ["one", "other"].map((end) => signatureOf({ cause: `${"word ".repeat(300)}${end}` }));
  expect(one?.length).toBeLessThan(520);
  expect(one).not.toBe(other);
});
