import fc from "fast-check";
import { expect, test } from "vitest";
import { subjectDown } from "../contract/failure.ts";
import { signatureOf } from "./signature.ts";

test.each([
  ["dial tcp 127.0.0.1:41233: refused", "dial tcp <ip>:<port>: refused"],
  [
    "GET http://localhost:45001/v2/ and [::1]:80 on port 38080",
    "GET http://localhost:<port>/v2/ and <ip>:80 on port <port>",
  ],
  [`registry.local:39001/fn@sha256:${"ab12".repeat(16)} is gone`, "registry.local:<port>/fn@<digest> is gone"],
  [`built ${"0f".repeat(20)}, not 1a2b3c4`, "built <hash>, not <hash>"],
  ["2030-01-02T03:04:05.678Z E0102 03:04:05.123456 no", "<time> <time> no"],
  [
    "gave up after 1m2.5s, last seen 3s ago (1.234567ms)",
    "gave up after <duration>, last seen <duration> ago (<duration>)",
  ],
  ["open /tmp/func-123/x/func.yaml: no such file", "open <path>/func.yaml: no such file"],
  ['in "/private/var/folders/ab/T/run-Xy12Zq" and <dir>/tmp/x-Ab12Cd', 'in "<path>" and <path>'],
  ["open <operator-clones>/hello-Ab12Cd/func.yaml", "open <path>/func.yaml"],
  ["open /git-repos/hello-3489120457/func.yaml", "open /git-repos/hello-<n>/func.yaml"],
  ["uid 0a1b2c3d-1111-2222-3333-444455556666 of run-x7k2p", "uid <uid> of run-<suffix>"],
  [
    "pods hello-2cf24d-1-build-0d865c-pod, hello-6777476854-x7k2p",
    "pods hello-<hash>-1-build-<hash>-pod, hello-<hash>-<suffix>",
  ],
  ["error: unknown flag: --output\nRun func --help for usage.", "error: unknown flag: --output"],
  ["Error: no such runtime. See 'func create --help'", "Error: no such runtime."],
  ["Error: too many arguments\nUsage:\n  func list [flags]\n\nFlags:\n  -o", "Error: too many arguments"],
  ["Error: too many\nUsage:\n  func list\npanic: nil map\n", "Error: too many panic: nil map"],
  ["Usage:\n  func list", "Usage:"],
  ["panic: nil map\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:6 +0xf", "panic: nil map"],
  ["TypeError: x is null\n    at main (/opt/a/b.js:1:2)\n\nNode.js v20.19.0", "TypeError: x is null"],
  ["fault at pc=0x2c95715 in /home/ann/go/func/cmd/root.go:305 +0x775", "fault at pc=<address> in <source>"],
  ["fork/exec /home/ann/bin/func: denied", "fork/exec <path>: denied"],
  ["unlinkat /tmp/mnt/source/.func/build/go.mod: denied", "unlinkat <path>: denied"],
  ["not found in pod uploader-l6rgq_shop", "not found in pod uploader-<suffix>_shop"],
  ["pod hello-5468797459-x2k4q_shop", "pod hello-<hash>-<suffix>_shop"],
  ["pod hello-bcdfbcdfb-x2k4q_shop", "pod hello-<hash>-<suffix>_shop"],
  ["", "(nothing)"],
])("keeps of the cause %j only what names it", (cause, signature) => {
  expect(signatureOf({ cause })).toBe(signature);
});

test.each([
  "got 401, wanted 200",
  "status:403 from git-https",
  "runs 2.4.0; the latest is 3.0.2",
  "{ cpu: '500m', limit: 10m, window: 5s, timeout: 1h30m, memory: 256Mi }",
  "timeoutSeconds: 30 seconds, 1.5s",
  "1048576 bytes, uid 1000650000, release-20240101, -25566, mask 0x1f",
  "defaced, acceded, my-facade, app-html5",
  "restarted 3 times",
  "listens on 0.0.0.0:8080, port 9090; func.yaml:12",
  "mounted at /mnt/data/cache, not /workspace/source",
  "<registry>/<namespace>/hello at <commit> with [redacted:git-token]",
  "GET /v2/team/hello/manifests/latest and /apis/serving.knative.dev/v1 gave 403",
  "high memory usage: over the limit",
  "image node:20 of k8s has 2 builds",
])("keeps %j, which tells causes apart", (cause) => {
  expect(signatureOf({ cause })).toBe(cause);
});

test("two quantities never share a signature", () => {
  const quantity = fc.tuple(fc.nat(), fc.constantFrom("", "m", "s", "ms", "h", "Mi")).map((parts) => parts.join(""));
  fc.assert(
    fc.property(quantity, (value) => {
      expect(signatureOf({ cause: `limit: ${value}` })).toBe(`limit: ${value}`);
    }),
    { seed: 1 },
  );
});

test("is the same whatever the ports, digests and times of a run", () => {
  const run = fc.record({
    port: fc.integer({ min: 32_768, max: 65_535 }),
    digest: fc.stringMatching(/^[0-9a-f]{40}$/),
    at: fc.date({ min: new Date(0), max: new Date(4e12), noInvalidDate: true }),
  });
  fc.assert(
    fc.property(run, ({ port, digest, at }) => {
      const cause = `${at.toISOString()} get http://127.0.0.1:${port}/ at ${digest} into /tmp/x${port}: 403`;
      expect(signatureOf({ cause })).toBe("<time> get http://<ip>:<port>/ at <hash> into <path>: 403");
    }),
    { seed: 1 },
  );
});

test("is made of the step, the cause and the build's error, and of the reason only where there is no cause", () => {
  const failure = { step: "Ready=True", cause: "DeployFailed", reason: "Function hello was never ready\nmore" };
  expect(signatureOf(failure)).toBe("Ready=True: DeployFailed");
  expect(signatureOf({ ...failure, buildError: "401\n" })).toBe("Ready=True: DeployFailed | Build: 401");
  expect(signatureOf({ reason: failure.reason })).toBe("Function hello was never ready");
});

test("of an operator that exits names its crash", () => {
  const { details } = subjectDown("operator", "down", "exited with 2", "reconciling\npanic: nil map\n\ngoroutine 7 [");
  expect(signatureOf(details)).toBe("exited with 2: panic: nil map");
});

test("a long cause is cut, and still tells apart two that differ only at the end", () => {
  const [one, other] = ["one", "other"].map((end) => signatureOf({ cause: `${"word ".repeat(300)}${end}` }));
  expect(one?.length).toBeLessThan(520);
  expect(one).not.toBe(other);
});
