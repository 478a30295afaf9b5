import { builderLacks } from "../failures.ts";

const KEYWORDS = ["FROM", "LABEL", "ENV", "USER", "WORKDIR", "EXPOSE", "COPY", "RUN", "CMD", "ENTRYPOINT"] as const;

export interface Instruction {
  keyword: (typeof KEYWORDS)[number];
  text: string;
}

/** The instructions of a Dockerfile with one stage. What the stand-in cannot build is refused before anything runs. */
export function parseDockerfile(source: string): Instruction[] {
  const lines = source
    .split(/\r?\n/)
    .filter((line) => !/^\s*(#|$)/.test(line))
    .map((line) => (line.trimEnd().endsWith("\\") ? line.trimEnd().slice(0, -1) : `${line}\n`))
    .join("")
    .split("\n")
    .filter((line) => line.trim());
  const instructions = lines.map((line, index): Instruction => {
    const [, word = "", text = ""] = /^(\S+)\s*(.*)$/s.exec(line.trim()) ?? [];
    const keyword = KEYWORDS.find((known) => known === word.toUpperCase());
    if (!keyword) throw builderLacks(`the instruction ${word}`);
    if (keyword === "FROM" && (index > 0 || /\sAS\s/i.test(text))) throw builderLacks("build stages");
    if (/^(--|<<)/.test(text)) throw builderLacks(`${keyword} ${text.split(/[\s=]/)[0]}`);
    return { keyword, text };
  });
  if (instructions[0]?.keyword !== "FROM") throw new Error("no FROM statement found");
  return instructions;
}

/** The words of the form `["a", "b"]`, if the text has it. */
export function execForm(text: string): string[] | undefined {
  try {
    const words: unknown = JSON.parse(text);
    return Array.isArray(words) && words.every((word) => typeof word === "string") ? words : undefined;
  } catch {
    return undefined;
  }
}

export function commandOf(text: string): string[] {
  return execForm(text) ?? ["/bin/sh", "-c", text];
}
