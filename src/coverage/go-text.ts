// Tells code from comments and strings in a few lines from the middle of a Go file, which no parser would accept.

export interface GoLine {
  /** A character for each byte, since Go counts columns so. Comments are spaces, and the inside of a string is `_`. */
  shape: string;
  /** The same for two lines that differ only in comments and spacing. Empty if the compiler sees nothing. */
  meaning: string;
  /** It begins inside a raw string or a comment, so its first column says nothing. */
  isInside: boolean;
  /** It may as well be code, which could then close any brace. */
  isUnsure?: boolean;
}

type State = "code" | "raw" | "comment";

const OPENINGS: Record<State, string> = { code: "", raw: "`", comment: "/*" };
const TOKEN = /\/\/.*|\/\*.*?(?:\*\/|$)|`[^`]*`?|"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|[ \t]+|[^/`"' \t]+|\//gs;
const DIRECTIVE = /^[ \t]*\/\/(go:|line |export | ?\+build )/;

/** Reads lines of which the first begins in code. */
export function readGoLines(texts: string[]): { lines: GoLine[]; endsIn: State } {
  let state: State = "code";
  const lines = texts.map((text): GoLine => {
    const opening = OPENINGS[state];
    const isInside = state !== "code";
    let [shape, meaning] = ["", ""];
    state = "code";
    for (const [token] of (opening + Buffer.from(text).toString("latin1")).matchAll(TOKEN)) {
      if (token.startsWith("/*") && (token.length < 4 || !token.endsWith("*/"))) state = "comment";
      if (token.startsWith("`") && (token.length < 2 || !token.endsWith("`"))) state = "raw";
      const isBlank = /^(\/[/*]|[ \t])/.test(token);
      const isString = /^[`"']/.test(token);
      shape += isBlank ? " ".repeat(token.length) : isString ? '"'.padEnd(token.length, "_") : token;
      meaning += isBlank ? (meaning === "" || meaning.endsWith("\n") ? "" : "\n") : token;
    }
    // Words are parted by a character that no string on one line holds.
    const words = !isInside && DIRECTIVE.test(text) ? text.trim() : meaning.replace(/\n$/, "");
    return { shape: shape.slice(opening.length), meaning: words, isInside };
  });
  return { lines, endsIn: state };
}

/** For lines that may be the middle of a raw string, where even a blank one counts. */
export function readAsText(texts: string[]): { lines: GoLine[]; endsIn: State } {
  const lines = texts.map((text) => ({
    shape: "_".repeat(Buffer.byteLength(text)),
    meaning: `\`${text}`,
    isInside: true,
    isUnsure: true,
  }));
  return { lines, endsIn: "raw" };
}

/** Lines as gofmt writes them, and as prose, YAML and shell scripts seldom are. */
const SURELY_GO = [
  /^(func [\w(].*[({,}]|(type|var|const) (\(|\w+ .*)|import (\(|.*")|package \w+)$/,
  /^\t+(.* := .*|(if|for|switch) .* \{|\} else .*\{|return( nil| err)?|\}[,)]*)$/,
  /^\t+(\w+ |[._] )?"[\w./~-]+"$/,
  /^\t+(\w+: +(.*,)?|\w+ += .*|[\w.]+\(.*\))$/,
  /^\t+[A-Za-z]\w* +(\[\]|\*|map\[\w+\])*(string|bool|int\d*|error|\w+\.[A-Z]\w*) *(\/\/.*)?$/,
];
const TAGGED_FIELD = /^\t+\w[^`]* `\w+:".*"`/;

/** Whether the first of these lines begins in code. `isKnownCode` says so of a line by other means. */
export function beginsInCode(texts: string[], isKnownCode: (index: number) => boolean): boolean {
  for (const [index, text] of texts.entries()) {
    if (/^[ \t]*\/\/ /.test(text)) continue;
    const [start = ""] = text.split("`");
    if (SURELY_GO.some((pattern) => pattern.test(start)) || TAGGED_FIELD.test(text)) return true;
    // It may as well end a string as begin one.
    if (start !== text || text.includes("*/")) return false;
    if (isKnownCode(index)) return true;
  }
  return texts.every((text) => /^([ \t]*(\/\/|$)|[})]$)/.test(text)) && texts.some((text) => text.includes("//"));
}

/** Whether the lines close a brace or end a case that began before them, and so go on in a block further out. */
export function leaveTheirBlock(lines: GoLine[]): boolean {
  let [depth, least] = [0, 0];
  for (const [brace] of lines.flatMap(({ shape }) => [...shape.matchAll(/[{}]|^ +(case\b|default:)/g)])) {
    if (brace === "{" || brace === "}") depth += brace === "{" ? 1 : -1;
    // A case ends the one before it.
    least = Math.min(least, brace.length > 1 ? depth - 1 : depth);
  }
  return least < 0 || lines.some(({ isUnsure }) => isUnsure);
}

export function indentOf({ shape }: GoLine): number {
  return shape.search(/[^ ]/);
}
