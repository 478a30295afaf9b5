import { rmSync } from "node:fs";
import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

const present = new Set<string>();
// They may hold a key or a login, and a second signal or a lost Lease ends the process without any disposal.
process.on("exit", () => {
  for (const path of present) rmSync(path, { recursive: true, force: true, maxRetries: 3 });
});

export async function temporaryDirectory(
  prefix = "func-ref-",
  parent = tmpdir(),
): Promise<{ path: string } & AsyncDisposable> {
  const path = await realpath(await mkdtemp(join(parent, prefix)));
  present.add(path);
  const remove = async (): Promise<void> => {
    await rm(path, { recursive: true, force: true });
    present.delete(path);
  };
  return { path, [Symbol.asyncDispose]: remove };
}
