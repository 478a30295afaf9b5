import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Command } from "commander";
import { vi } from "vitest";
import type { Env } from "../../src/process/group.ts";
import { addSecretCommands } from "../../src/secret/commands.ts";
import { scratchDir } from "../../src/util/scratch-dir.ts";

/** For unit tests: runs `secret ARGS` in this process. Errors are thrown as the real entry point would get them. */
export async function runSecret(
  args: string[],
  env: Env = {},
): Promise<{ code: number; stdout: string; stderr: string }> {
  const output = { stdout: "", stderr: "" };
  const spies = (["stdout", "stderr"] as const).map((stream) =>
    vi.spyOn(process[stream], "write").mockImplementation((text) => {
      output[stream] += text;
      return true;
    }),
  );
  try {
    const program = new Command().exitOverride();
    addSecretCommands(program, env);
    await program.parseAsync(["secret", ...args], { from: "user" });
    return { code: Number(process.exitCode), ...output };
  } finally {
    process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
  }
}

/** A file that lasts as long as the test. */
export async function fileWith(content: string | Buffer | object): Promise<string> {
  const dir = await scratchDir();
  const file = join(dir, "input");
  await writeFile(file, typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return file;
}
