import { escapeAfter } from "../runtime/shell.ts";

export function quoted(word: string): string {
  return `'${escapeAfter("'", word)}'`;
}

/** Every process here is the machine's user, who may give no file away. It fails as chown does for a missing file. */
export const CHOWN = `#!/bin/sh
owner= status=0
for word; do
  case $word in -*) continue ;; esac
  if [ -z "$owner" ]; then owner=$word
  elif [ ! -e "$word" ] && [ ! -L "$word" ]; then
    echo "chown: cannot access '$word': No such file or directory" >&2
    status=1
  fi
done
exit $status
`;
