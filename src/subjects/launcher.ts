import { rename, writeFile } from "node:fs/promises";
import { shellCommand, shellQuote } from "../process/shell.ts";

export interface Launcher {
  command: string[];
  env?: Record<string, string> | undefined;
  /** Shell code that runs first, with the arguments in "$@". */
  before?: string | undefined;
  /** A directory in which each call leaves its arguments, output and exit code, as `followCalls` reads them. */
  callsDir?: string | undefined;
}

/** Replacing it is atomic, so a caller never runs half of one. */
export async function writeLauncher(path: string, launcher: Launcher): Promise<void> {
  await writeFile(`${path}.new`, launcherScript(launcher), { mode: 0o755 });
  await rename(`${path}.new`, path);
}

/** A script that stands for a command. */
export function launcherScript({ command, env = {}, before, callsDir }: Launcher): string {
  const exports = Object.entries(env).map(([name, value]) => `export ${name}=${shellQuote(value)}`);
  const body = [...exports, before, `exec ${shellCommand(command)} "$@"`].filter(Boolean).join("\n");
  return `#!/bin/sh\n${callsDir ? recorded(body, callsDir) : body}\n`;
}

/**
 * Only a parent learns an exit code, so the script stays as one. To its caller it has to be the command all the same:
 * output streams, and in its order where both streams are one; signals arrive once; and SIGKILL ends the command.
 */
function recorded(body: string, dir: string): string {
  return `run() {
${body}
}
log=${shellQuote(`${dir}/log`)} call=${shellQuote(dir)}/$$
printf '%s\\0' func "$@" >"$call.args"
echo "call $$" >>"$log"
command -p mkfifo "$call.1" "$call.2" "$call.alive"
copy() { trap '' INT TERM; exec tee "$1"; }
copy "$call.stdout" <"$call.1" &
errors=$call.1
[ /dev/fd/1 -ef /dev/fd/2 ] || { errors=$call.2; copy "$call.stderr" <"$call.2" >&2 & }
exec 3<&0
run "$@" <&3 3<&- >"$call.1" 2>"$errors" &
child=$!
(trap '' TERM; read -r ended <"$call.alive" || { kill -s KILL $child; echo "exit $$ 137" >>"$log"; }) >/dev/null 2>&1 &
exec 4>"$call.alive"
# A caller that gave this script a process group signals all of it.
pass() { signalled=1; kill -0 -$$ 2>/dev/null || kill -s "$1" $child 2>/dev/null; }
trap 'pass INT' INT
trap 'pass TERM' TERM
signalled=1
while [ "$signalled" ]; do signalled=; wait $child 2>/dev/null; status=$?; [ $status = 127 ] && [ "$code" ] || code=$status; done
echo >&4
wait
echo "exit $$ $code" >>"$log"
exit $code`;
}
