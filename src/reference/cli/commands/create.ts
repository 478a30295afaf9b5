import { existsSync } from "node:fs";
import { appendFile, mkdir, readdir, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { UsageError } from "../../../util/errors.ts";
import { RUNTIMES, shippedMiddleware } from "../../image/middleware.ts";
import { temporaryDirectory } from "../../temporary.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { readGlobalConfig } from "../global-config.ts";
import { installedPath } from "../installed-repositories.ts";
import { checkFunctionName } from "../names.ts";
import { cloneTemplates, copyTemplate } from "../template-repository.ts";
import { newFuncYaml, templateFiles } from "../templates.ts";

export async function run(flags: Flags, context: Context): Promise<void> {
  const dir = resolve(context.cwd, flags.operands[0] ?? flags.text("path") ?? ".");
  const name = checkFunctionName(basename(dir));
  const runtime = flags.text("language") || (await readGlobalConfig(context.env)).language;
  if (!runtime || !RUNTIMES.includes(runtime)) {
    const fault = runtime ? `the language "${runtime}" is not supported` : "--language is required";
    throw new UsageError(`${fault}; use ${RUNTIMES.join(" or ")}`);
  }
  const repository = flags.text("repository");
  const present = existsSync(dir) ? await readdir(dir) : [];
  if (present.includes("func.yaml")) throw new UsageError(`there already is a function in ${dir}`);
  const visible = present.find((file) => !file.startsWith("."));
  if (visible) throw new UsageError(`the directory ${dir} must be empty of visible files, but has ${visible}`);

  const asked = flags.text("template") || "http";
  if (repository || asked.includes("/")) {
    if (repository) {
      await using clone = await temporaryDirectory();
      await cloneTemplates(repository, clone.path, context);
      await copyTemplate(clone.path, runtime, asked, dir);
    } else {
      const [installed = "", ...template] = asked.split("/");
      await copyTemplate(await installedPath(installed, context), runtime, template.join("/"), dir);
    }
    await writeFile(join(dir, "func.yaml"), newFuncYaml({ name, runtime }));
    return context.say(`Created ${runtime} function in ${dir}`);
  }

  const template = flags.choice("template", ["http", "cloudevents"]);
  const middleware = shippedMiddleware(context.home, context.env.FUNC_REF_MIDDLEWARE_VERSION).version;
  for (const [path, content] of Object.entries(templateFiles({ name, runtime, template, middleware }))) {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    // Only the two ignore files can be there already, and what they say is kept.
    if (present.includes(path)) await appendFile(join(dir, path), `\n${content}`);
    else await writeFile(join(dir, path), content, { flag: "wx" });
  }
  context.say(`Created ${runtime} function in ${dir}`);
}
