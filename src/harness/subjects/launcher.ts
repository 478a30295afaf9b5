import { rename, writeFile } from "node:fs/promises";

export interface Launcher {
  command: string[];
  env?: Record<string, string> | undefined;
  /** Shell code that runs first, with the arguments in "$@". */
  before?: string | undefined;
  /** A file to which each call's process id and arguments are appended, one call a line. */
  log?: string | undefined;
}

/** Writes a script that stands for a command. Replacing it is atomic, so a caller never runs half of one. */
export async function writeLauncher(path: string, { command, env = {}, before, log }: Launcher): Promise<void> {
  const lines = [
    "#!/bin/sh",
    log && `printf '%s\\n' "$$ $*" >>${shellQuote(log)}`,
    ...Object.entries(env).map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    before,
    `exec ${command.map(shellQuote).join(" ")} "$@"`,
  ];
  await writeFile(`${path}.new`, `${lines.filter(Boolean).join("\n")}\n`, { mode: 0o755 });
  await rename(`${path}.new`, path);
}

export function shellQuote(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
