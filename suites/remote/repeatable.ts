/**
 * For a scenario that builds one function from git twice, and is about something else. With pack, upstream's first build
 * leaves a clone that its second cannot write to, which `remote-git-again` shows.
 */
export const REPEATABLE = ["--builder", "s2i"];
