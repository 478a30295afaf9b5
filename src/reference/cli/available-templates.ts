import { join } from "node:path";
import { RUNTIMES } from "../image/middleware.ts";
import { temporaryDirectory } from "../temporary.ts";
import type { Context } from "./context.ts";
import type { Flags } from "./flags.ts";
import { installedNames, installedPath } from "./installed-repositories.ts";
import { cloneTemplates, visibleDirectories } from "./template-repository.ts";

/** What `create --template` takes, by language: the templates of --repository, or else the built-in and installed ones. */
export async function availableTemplates(flags: Flags, context: Context): Promise<Map<string, string[]>> {
  const repository = flags.text("repository");
  const found = new Map(repository ? [] : RUNTIMES.map((runtime) => [runtime, ["cloudevents", "http"]]));
  const add = async (clone: string, prefix: string): Promise<void> => {
    for (const runtime of (await visibleDirectories(clone)).filter((name) => RUNTIMES.includes(name))) {
      const names = (await visibleDirectories(join(clone, runtime))).map((name) => prefix + name);
      found.set(runtime, [...(found.get(runtime) ?? []), ...names]);
    }
  };
  if (repository) {
    await using clone = await temporaryDirectory();
    await cloneTemplates(repository, clone.path, context);
    await add(clone.path, "");
  } else {
    for (const name of await installedNames(context)) await add(await installedPath(name, context), `${name}/`);
  }
  return found;
}
