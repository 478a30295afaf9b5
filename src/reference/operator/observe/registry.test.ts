import { expect, test } from "vitest";
import type { FunctionObject } from "../../api/function.ts";
import type { Pass } from "../context.ts";
import { checkFailed } from "./config.ts";
import type { Source } from "./observed.ts";
import { isInsecure, readAccess } from "./registry.ts";

test.each([
  [{ path: "other.test/a" }, { registry: "own.test/a" }, "other.test", false],
  [{ path: "other.test/a" }, {}, "other.test", false],
  [{ path: "other.test/a", insecure: true }, { registry: "own.test/a" }, "other.test", true],
  [{ path: "own.test/b" }, { registry: "own.test" }, "own.test", true],
  [{}, { image: "own.test/hello" }, "own.test", true],
  [{ insecure: false }, { image: "own.test/hello" }, "own.test", false],
  [{}, {}, "deployed.test", true],
])("with %j and registryInsecure beside %j, %s is insecure: %s", (registry, saved, host, insecure) => {
  const source = { name: "hello", registryInsecure: true, ...saved } as Source;
  expect(isInsecure({ spec: { registry } } as FunctionObject, source, `${host}/a/hello`)).toBe(insecure);
});

test("a ConfigMap that is refused, unlike a missing one, does not mean that there is no global credential", async () => {
  const read = (retry: boolean) =>
    readAccess({} as Pass, { spec: {} } as FunctionObject, checkFailed("no", { retry }), "registry.test/hello");
  await expect(read(true)).rejects.toMatchObject({ reason: "AuthSecretForbidden", retry: true });
  expect(await read(false)).toMatchObject({ credentials: { kind: "anonymous" } });
});
