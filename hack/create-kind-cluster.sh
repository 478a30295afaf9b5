#!/usr/bin/env bash
# Creates a kind cluster with a local registry, Tekton, Knative and the reference operator, and prints shell exports:
#
#   eval "$(hack/create-kind-cluster.sh [--name NAME])"
#
# Settings are in docs/environments.md. `npx func-conformance env down` removes it all.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
make --no-print-directory -C "$root" build >&2
exec "$root/node_modules/.bin/tsx" "$root/hack/create-kind-cluster.ts" ${1+"$@"}
