import { availableTemplates } from "../available-templates.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { table } from "../output.ts";

export async function run(flags: Flags, context: Context): Promise<void> {
  const [language] = flags.operands;
  const all = await availableTemplates(flags, context);
  const names = language === undefined ? undefined : (all.get(language) ?? []);
  if (flags.boolean("json")) return context.print(`${JSON.stringify(names ?? Object.fromEntries(all))}\n`);
  if (names) return context.print(names.map((name) => `${name}\n`).join(""));
  const rows = [...all].flatMap(([runtime, templates]) => templates.map((template) => [runtime, template]));
  context.print(table([["LANGUAGE", "TEMPLATE"], ...rows]));
}
