// Upstream's host builder compiles, packs and pushes a Go function for three platforms, and refuses --platform.
import { shellQuote } from "../process/shell.ts";

/** Names the only architecture whose program can be run. Without it, every one is compiled. */
export const ONLY_ARCHITECTURE = "FUNC_CONFORMANCE_ONLY_GOARCH";

export interface GoWrapperOptions {
  go: string;
  /** Holds the locks, and a mark for each set of libraries that has been compiled. */
  dir: string;
  /** Without it, builds on an empty cache do not take turns. */
  flock: string | undefined;
}

/** The script that subjects find as `go`. It hands all but `go build -o FILE` straight to the real one. */
export function goWrapper({ go, dir, flock = "true" }: GoWrapperOptions): string {
  return `#!/bin/sh
go=${shellQuote(go)} dir=${shellQuote(dir)} only=$${ONLY_ARCHITECTURE} out= previous=
for word; do [ "$previous" = -o ] && out=$word; previous=$word; done
[ "$1" = build ] && [ -n "$out" ] || exec "$go" "$@"
shift

if [ -n "$only" ]; then
  if [ "\${GOARCH:-$only}" != "$only" ]; then
    mkdir -p "$(dirname "$out")" && echo "func-conformance compiled this function for $only alone" >"$out"
    exit
  fi
  # Symbols are a third of the linker's work, and of the bytes to pack.
  set -- -ldflags=-s "$@"
fi
export GOGC=400

# Go does not wait for a library that another build is compiling, so the first to need it goes alone.
compiled="$dir/go-$GOARCH-$(cat go.mod 2>/dev/null | cksum)"
if [ ! -e "$compiled" ]; then
  exec 9>"$dir/go-$GOARCH.lock"
  ${shellQuote(flock)} 9
  if [ ! -e "$compiled" ]; then
    "$go" build "$@" 9>&- && : >"$compiled"
    exit
  fi
  exec 9>&-
fi
exec "$go" build "$@"
`;
}
