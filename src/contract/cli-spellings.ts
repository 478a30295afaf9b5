// func renamed the flags that name a repository after v1.23, and kept no aliases. Another renaming is one more entry.

/** What a build on the cluster is to clone. */
export interface GitSource {
  url?: string | undefined;
  /** A branch, tag or commit. */
  ref?: string | undefined;
  dir?: string | undefined;
}

/** What one CLI's `deploy` calls each part of that: its flag, without the dashes. */
export type CliSpellings = Record<keyof GitSource, string>;

const FIRST: CliSpellings = { url: "git-url", ref: "git-branch", dir: "git-dir" };
const RENAMED: CliSpellings = { url: "source", ref: "revision", dir: "source-dir" };

/** Only the list of flags counts, because the prose around it may still speak of an old one. */
export function spellingsIn(deployHelp: string): CliSpellings {
  const isListed = ({ url }: CliSpellings): boolean => new RegExp(`^\\s*(-\\w, )?--${url}\\s`, "m").test(deployHelp);
  return [RENAMED, FIRST].find(isListed) ?? FIRST;
}

export function gitFlags(spellings: CliSpellings, source: GitSource): string[] {
  return spelt(spellings, source).flatMap(([flag, value]) => [`--${flag}`, value]);
}

export function gitVariables(spellings: CliSpellings, source: GitSource): Record<string, string> {
  const variableOf = (flag: string): string => `FUNC_${flag.toUpperCase().replaceAll("-", "_")}`;
  return Object.fromEntries(spelt(spellings, source).map(([flag, value]) => [variableOf(flag), value]));
}

function spelt(spellings: CliSpellings, source: GitSource): [flag: string, value: string][] {
  return (["url", "ref", "dir"] as const).flatMap((part) => {
    const value = source[part];
    return value === undefined ? [] : [[spellings[part], value]];
  });
}

/** Whether a command line, or a variable, asks for a build on the cluster. */
export function isRemote(args: string[], env: Record<string, string | undefined>): boolean {
  return args.some((arg) => /^(-R|--remote(=true)?)$/.test(arg)) || env.FUNC_REMOTE === "true";
}
