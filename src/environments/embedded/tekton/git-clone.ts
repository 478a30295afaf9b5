import type { StepActionSpec } from "../../../kube/tekton.ts";
import { OWNER_FILE } from "../builders/scripts.ts";

/** Where Tekton's catalogue publishes the StepAction, under a tag for each commit. */
export const GIT_CLONE_BUNDLE = "ghcr.io/tektoncd/catalog/upstream/stepactions/git-clone";

const UNSET = "no-path";
const USER = 65532;

// The real one can neither remove nor reuse a clone that an earlier step gave to another user, and fails in git's words.
const REFUSE_FOREIGN_CLONE = `if [ -f .git/${OWNER_FILE} ]; then
  case $(cat .git/${OWNER_FILE}) in ${USER} | ${USER}:*) bit=200 ;; *:${USER}) bit=020 ;; *) bit=002 ;; esac
  if [ -z "$(find .git -prune -perm -$bit)" ]; then
    echo "git init: could not lock config file .git/config: Permission denied" >&2
    echo "fatal: could not set 'core.repositoryformatversion' to '0'" >&2
    exit 1
  fi
fi`;

const defaults: Record<string, string | undefined> = {
  "output-path": undefined,
  url: undefined,
  revision: "",
  refspec: "",
  subdirectory: "",
  depth: "1",
  submodules: "true",
  sparseCheckoutDirectories: "",
  deleteExisting: "true",
  "basic-auth-path": UNSET,
  "ssh-directory-path": UNSET,
  "ssl-ca-directory-path": UNSET,
  crtFileName: "ca-bundle.crt",
  sslVerify: "true",
  httpProxy: "",
  httpsProxy: "",
  noProxy: "",
  userHome: "/home/git",
  // These two change nothing here.
  verbose: "true",
  gitInitImage: "",
};

// ssh ignores HOME, so each of its files is named. Otherwise it would read those of the machine's user.
const SCRIPT = `#!/bin/sh
set -euf
[ "$basic_auth_path" = ${UNSET} ] || cp "$basic_auth_path/.git-credentials" "$basic_auth_path/.gitconfig" "$HOME"
mkdir -p "$HOME/.ssh"
if [ "$ssh_directory_path" != ${UNSET} ]; then
  cp -RL "$ssh_directory_path/." "$HOME/.ssh"
  chmod -R go= "$HOME/.ssh"
fi
[ "$ssl_ca_directory_path" = ${UNSET} ] || export GIT_SSL_CAPATH="$ssl_ca_directory_path"
[ "$ssl_ca_directory_path" = ${UNSET} ] || [ -z "$crtFileName" ] || export GIT_SSL_CAINFO="$GIT_SSL_CAPATH/$crtFileName"
[ -z "$httpProxy" ] || export HTTP_PROXY="$httpProxy"
[ -z "$httpsProxy" ] || export HTTPS_PROXY="$httpsProxy"
[ -z "$noProxy" ] || export NO_PROXY="$noProxy"

if [ -f "$HOME/.ssh/known_hosts" ]; then strict=yes; else strict=accept-new; fi
cat >> "$HOME/.ssh/config" <<'END'

Host *
  BatchMode yes
  IdentityAgent none
  IdentityFile "\${HOME}/.ssh/id_rsa"
  IdentityFile "\${HOME}/.ssh/id_ecdsa"
  IdentityFile "\${HOME}/.ssh/id_ed25519"
  UserKnownHostsFile "\${HOME}/.ssh/known_hosts"
  GlobalKnownHostsFile none
END
export GIT_SSH_COMMAND='ssh -F "$HOME/.ssh/config" -o StrictHostKeyChecking='$strict

${REFUSE_FOREIGN_CLONE}
[ "$deleteExisting" != true ] || find . -mindepth 1 -delete
git init --quiet
git config http.sslVerify "$sslVerify"
if [ -n "$sparseCheckoutDirectories" ]; then
  git config core.sparseCheckout true
  mkdir -p .git/info
  printf '%s\\n' "$sparseCheckoutDirectories" | tr , '\\n' >> .git/info/sparse-checkout
fi
git remote add -- origin "$url"
if [ "$depth" = 0 ]; then set --; else set -- "--depth=$depth"; fi
if [ -n "$refspec" ]; then
  git fetch "$@" --update-head-ok --force -- origin $refspec
  git checkout --quiet --force "$revision" --
else
  git fetch "$@" --update-head-ok --force -- origin "\${revision:-HEAD}"
  git checkout --quiet --force FETCH_HEAD --
fi
[ "$submodules" != true ] || git submodule update --init --recursive "$@"

git log -1 --pretty=format:%H > "$(step.results.commit.path)"
git log -1 --pretty=format:%ct > "$(step.results.committer-date.path)"
printf %s "$url" > "$(step.results.url.path)"
git log -1 --format='Checked out %H'
`;

/** Stands in for the catalogue's git-clone, with its params and results. `image` has git and ssh. */
export function gitClone(image: string): StepActionSpec {
  const names = Object.keys(defaults);
  return {
    image,
    params: names.map((name) => ({ name, default: defaults[name] })),
    results: [{ name: "commit" }, { name: "url" }, { name: "committer-date" }],
    env: names.map((name) => ({
      name: name === "userHome" ? "HOME" : name.replaceAll("-", "_"),
      value: `$(params.${name})`,
    })),
    // The script empties this directory. A working directory is always the container's, which a path in a variable is not.
    workingDir: "$(params.output-path)/$(params.subdirectory)",
    securityContext: { runAsNonRoot: true, runAsUser: USER },
    script: SCRIPT,
  };
}
