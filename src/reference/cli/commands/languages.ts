import { availableTemplates } from "../available-templates.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";

export async function run(flags: Flags, context: Context): Promise<void> {
  const names = [...(await availableTemplates(flags, context)).keys()];
  context.print(flags.boolean("json") ? `${JSON.stringify(names)}\n` : names.map((name) => `${name}\n`).join(""));
}
