import { escapeAfter } from "../kubelet/shell.ts";

export function quoted(word: string): string {
  return `'${escapeAfter("'", word)}'`;
}

/** Red Hat's and Fedora's /bin/sh. */
export const BASH_AS_SH = '#!/bin/sh\nexec bash --posix "$@"\n';

/** In a clone's .git, the owner that it has been given. The stand-in for git-clone reads it. */
export const OWNER_FILE = "stand-in-owner";

/**
 * Every process here is the machine's user, who may give no file away, so it only notes the new owner of a clone. It
 * fails as chown does for a missing file.
 */
export const CHOWN = `#!/bin/sh
owner= recursive= status=0
for word; do
  case $word in -R | --recursive) recursive=yes ;; esac
  case $word in -*) continue ;; esac
  if [ -z "$owner" ]; then owner=$word
  elif [ ! -e "$word" ] && [ ! -L "$word" ]; then
    echo "chown: cannot access '$word': No such file or directory" >&2
    status=1
  elif [ -n "$recursive" ] && [ -d "$word/.git" ]; then echo "$owner" > "$word/.git/${OWNER_FILE}"
  fi
done
exit $status
`;

/** The sed of macOS takes the word after a lone `-i` for a backup's suffix. Every sed takes one that is joined to it. */
export const SED = `#!/bin/sh
suffix=.stand-in-backup
for word; do
  shift
  if [ "$word" = -i ]; then word=-i$suffix; fi
  set -- "$@" "$word"
done
PATH=\${PATH#*"\${0%/*}":} sed "$@"
status=$?
for word; do
  if [ -f "$word$suffix" ]; then rm -f -- "$word$suffix"; fi
done
exit $status
`;
