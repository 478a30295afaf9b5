import { basename } from "node:path";

export function isShell(program: string): boolean {
  return /^(a|ba|da|k|z)?sh$/.test(basename(program));
}

/** Writes text so that a shell reads it unchanged when it comes right after `before` in a script. */
export function escapeAfter(before: string, text: string): string {
  const escapeEach = (special: RegExp): string => text.replace(special, "\\$&");
  switch (contextAfter(before)) {
    case "'":
      return text.replaceAll("'", "'\\''");
    case '"':
      return escapeEach(/["$`\\]/g);
    case "document":
      return escapeEach(/[$`\\]/g);
    case "literal document":
      return text;
    default:
      return escapeEach(/[^\w@%+=:,./\u0080-\uffff-]/g);
  }
}

type Context = "'" | '"' | "`" | "(" | "document" | "literal document";

const TOKEN = /\\.|\$\(|(?<!<)<<-?[ \t]*(["'\\]?)(\w+)["']?|(?<=^|[\s;])#|['"`()\n]/gs;

/** The innermost quoting that is still open. */
function contextAfter(script: string): Context | undefined {
  const open: Context[] = [];
  const documents: { end: string; literal: boolean }[] = [];
  const tokens = new RegExp(TOKEN);
  const skipTo = (text: string, from: number): boolean => {
    tokens.lastIndex = script.indexOf(text, from);
    return script.includes(text, from);
  };
  for (let match = tokens.exec(script); match; match = tokens.exec(script)) {
    const [token, quote, end] = match;
    const inner = open.at(-1);
    if (token === "$(") open.push("(");
    else if (token === "`" || token === '"') inner === token ? open.pop() : open.push(token);
    else if (inner === '"') tokens.lastIndex = match.index + (token.startsWith("\\") ? 2 : 1);
    else if (token === "(") open.push("(");
    else if (token === ")" && inner === "(") open.pop();
    else if (end) documents.push({ end, literal: Boolean(quote) });
    else if (token === "#" && !skipTo("\n", match.index)) break;
    else if (token === "'") {
      if (!skipTo("'", match.index + 1)) return "'";
      tokens.lastIndex++;
    } else if (token === "\n") {
      const document = documents.shift();
      if (!document) continue;
      const rest = script.slice(match.index);
      const last = new RegExp(`\\n\\t*${document.end}(?=\\n)`).exec(rest);
      // A document may hold a command, which is then a script of its own.
      if (!last) return document.literal ? "literal document" : /\$\([^)]*$/.test(rest) ? inCommand(rest) : "document";
      tokens.lastIndex = match.index + last.index + last[0].length;
    }
  }
  return open.at(-1);
}

function inCommand(document: string): Context | undefined {
  return contextAfter(document.slice(document.lastIndexOf("$(")));
}
