import { chmod, readFile } from "node:fs/promises";
import { join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { expect, test } from "vitest";
import { scratchDir } from "../../util/scratch-dir.ts";
import { ContainerEngine } from "./container-engine.ts";

// It lists the file named after a kind. As Docker does, it complains of a digest that went with its tag.
const ENGINE = `#!/bin/sh
PATH=/usr/bin:/bin; cd "$(dirname "$0")"; kind=$1
[ "$2" = ls ] && exec cat "$kind"
shift 3; echo "$kind $*" >>removed
[ -e "$kind-in-use" ] && echo "Error: $kind is in use" >&2 && exit 1
grep other "$kind" >rest; mv rest "$kind"
[ "$kind" != image ] || { echo "Error: No such image" >&2; exit 1; }
`;

async function lent(more = {}) {
  const dir = await scratchDir({
    engine: ENGINE,
    container: "c1 host/own/hello:latest\nc2 host/other/hello\n",
    image: "host/own/hello :latest @sha256:1\nhost/own/old :<none> @sha256:2\nhost/other/hello :latest @<none>\n",
    volume: "pack-cache-own_hello.build\npack-cache-other_hello.build\n",
    ...more,
  });
  await chmod(join(dir, "engine"), 0o755);
  const owned = new AsyncDisposableStack();
  const run = { patience: 0.01, environment: { engine: { file: join(dir, "engine"), host: "" } } };
  new ContainerEngine({ owned, run }, { projects: [{ name: "own", prefix: "host/own" }] }).options();
  return { owned, removed: async () => (await readFile(join(dir, "removed"), "utf8")).trim().split("\n") };
}

test("what is named after the scenario's project is removed, and a name that had gone already is no fault", async () => {
  const { owned, removed } = await lent();

  await owned.disposeAsync();

  expect(await removed()).toEqual([
    "container c1",
    "image host/own/hello:latest host/own/hello@sha256:1 host/own/old@sha256:2",
    "volume pack-cache-own_hello.build",
  ]);
});

test("what stays is named, with the engine's reason", async () => {
  const { owned } = await lent({ "volume-in-use": "" });

  await expect(owned.disposeAsync()).rejects.toThrow(
    "the container engine still has the volume pack-cache-own_hello.build\nError: volume is in use",
  );
});
