import { rename, rm } from "node:fs/promises";
import { runProcess } from "../../../process/group.ts";
import { UsageError } from "../../../util/errors.ts";
import { withoutUserInfo } from "../../git/index.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { BUILT_IN, freePath, installedNames, installedPath } from "../installed-repositories.ts";
import { cloneTemplates } from "../template-repository.ts";

export async function run(flags: Flags, context: Context): Promise<void> {
  const [action, name = "", value = ""] = flags.operands;
  switch (`${action} ${flags.operands.length - 1}`) {
    case "list 0":
      return list(flags, context);
    case "add 2":
      return cloneTemplates(value, freePath(name, context), context);
    case "rename 2":
      return rename(await installedPath(name, context), freePath(value, context));
    case "remove 1":
      return rm(await installedPath(name, context), { recursive: true });
    default:
      throw new UsageError("repository takes list, add NAME URL, rename OLD NEW or remove NAME");
  }
}

async function list(flags: Flags, context: Context): Promise<void> {
  context.print(`${BUILT_IN}\n`);
  for (const name of await installedNames(context)) {
    const origin = flags.boolean("verbose") ? `\t${await originOf(name, context)}` : "";
    context.print(`${name}${origin}\n`);
  }
}

/** Empty for a directory that someone put there by hand. */
async function originOf(name: string, context: Context): Promise<string> {
  const options = { cwd: await installedPath(name, context), env: context.env };
  const { stdout } = await runProcess("git", ["config", "--file=.git/config", "remote.origin.url"], options);
  return withoutUserInfo(stdout.trim());
}
