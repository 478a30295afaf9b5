import { rename, writeFile } from "node:fs/promises";
import { shellCommand, shellQuote } from "../process/shell.ts";

export interface Launcher {
  command: string[];
  env?: Record<string, string> | undefined;
  /** Shell code that runs first, with the arguments in "$@". */
  before?: string | undefined;
  /** A file to which each call's process id and arguments are appended, one call a line. */
  log?: string | undefined;
}

/** Replacing it is atomic, so a caller never runs half of one. */
export async function writeLauncher(path: string, launcher: Launcher): Promise<void> {
  await writeFile(`${path}.new`, launcherScript(launcher), { mode: 0o755 });
  await rename(`${path}.new`, path);
}

/** A script that stands for a command. */
export function launcherScript({ command, env = {}, before, log }: Launcher): string {
  const lines = [
    "#!/bin/sh",
    log && `printf '%s\\n' "$$ $*" >>${shellQuote(log)}`,
    ...Object.entries(env).map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    before,
    `exec ${shellCommand(command)} "$@"`,
  ];
  return `${lines.filter(Boolean).join("\n")}\n`;
}
