import { UsageError } from "../../../util/errors.ts";
import { saveFuncYaml } from "../../func-yaml/index.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { readGlobalConfig } from "../global-config.ts";
import { keepBuild } from "../kept-build.ts";
import { buildLocally, pushBuilt } from "../local-build.ts";
import { functionDir, loadLocalFunction } from "../local-function.ts";
import { commitLabel, readWorkTree } from "../local-git.ts";
import { findPushAccess } from "../registry/push-access.ts";
import { buildEdits, checkSettings, chooseImage, pushName, refuseUnbuildable } from "../settings.ts";

export async function run(flags: Flags, context: Context): Promise<void> {
  const local = await loadLocalFunction(functionDir(flags, context));
  const { dir, config } = local;
  checkSettings(flags, config, context);
  refuseUnbuildable(flags, config);
  const image = chooseImage(flags, config, await readGlobalConfig(context.env));
  if (flags.text("image") && image.reference.digest) throw new UsageError("an image with a digest cannot be built");
  const name = pushName(image.reference);
  const access = flags.boolean("push") ? await findPushAccess(flags, image, "cli", context) : undefined;

  const commit = commitLabel(await readWorkTree(dir, context));
  const built = await keepBuild(dir, commit, (into) => buildLocally(flags, local, into, context));
  context.say(`🙌 Function built: ${name}`);
  if (access) context.print(`${await pushBuilt(flags, { config, built, name, access }, context)}\n`);
  else context.say("It is not in the registry yet. Push it with build --push, or deploy it with deploy --build=false");
  await saveFuncYaml(dir, { ...image.edits, ...buildEdits(flags) });
}
