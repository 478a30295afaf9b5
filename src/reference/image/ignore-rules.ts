import { join } from "node:path";
import ignore, { type Ignore } from "ignore";
import { readOptional } from "./files.ts";

// func.yaml changes with every deploy, and the middleware would take its keys for options. .npmrc may hold a token.
const NEVER = [".git", "node_modules", ".npmrc", ".func", "/func.yaml", ".gitignore", ".funcignore"];
// These hold a developer's secrets. A line such as `!.env` in .funcignore brings one back.
const UNLESS_ASKED = [".env", ".env.*"];

/** What stays out of a function's image. Of two rules the later wins: git's from the top down, then .funcignore's. */
export class IgnoreRules {
  readonly #root: string;
  readonly #gits: string[];
  readonly #own: string[];
  readonly #matcher: Ignore;

  private constructor(root: string, gits: string[], own: string[]) {
    this.#root = root;
    this.#gits = gits;
    this.#own = own;
    this.#matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add([...gits, ...own, ...NEVER]);
  }

  /** `ignoredByGit` are paths that rules outside the function match. */
  static async of(root: string, ignoredByGit: string[] = []): Promise<IgnoreRules> {
    // Upstream reads .funcignore's lines without their indentation.
    const own = (await linesOf(join(root, ".funcignore"))).map((line) => line.trim());
    const outer = ignoredByGit.map((path) => `/${escaped(path)}`);
    return new IgnoreRules(root, [...UNLESS_ASKED, ...outer], own).within("");
  }

  /** These rules and those of a directory's own .gitignore. */
  async within(dir: string): Promise<IgnoreRules> {
    const lines = await linesOf(join(this.#root, dir, ".gitignore"));
    if (lines.length === 0) return this;
    return new IgnoreRules(this.#root, [...this.#gits, ...lines.map((line) => below(dir, line))], this.#own);
  }

  /** A directory's path ends with a slash. */
  ignores(path: string): boolean {
    return this.#matcher.ignores(path);
  }
}

async function linesOf(file: string): Promise<string[]> {
  return (await readOptional(file)).split(/\r?\n/).filter((line) => line.trim() && !line.startsWith("#"));
}

/** A rule of a directory's .gitignore, as it would be written at the top. */
function below(dir: string, line: string): string {
  if (!dir) return line;
  const [, not, pattern = ""] = /^(!?)(.*)$/s.exec(line) ?? [];
  const anchored = /\/./.test(pattern.trimEnd());
  return `${not}/${escaped(dir)}/${anchored ? pattern.replace(/^\//, "") : `**/${pattern}`}`;
}

function escaped(path: string): string {
  return path.replace(/[\\*[\] ]/g, "\\$&");
}
