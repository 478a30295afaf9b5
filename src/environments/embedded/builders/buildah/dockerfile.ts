import { Copy, DockerfileParser, From, ModifiableInstruction, Run } from "dockerfile-ast";
import { builderLacks } from "../failures.ts";

const KEYWORDS = ["FROM", "LABEL", "ENV", "USER", "WORKDIR", "EXPOSE", "COPY", "RUN", "CMD", "ENTRYPOINT"] as const;

export interface Instruction {
  keyword: (typeof KEYWORDS)[number];
  text: string;
}

/** The instructions of a Dockerfile with one stage. What the stand-in cannot build is refused before anything runs. */
export function parseDockerfile(source: string): Instruction[] {
  const parsed = DockerfileParser.parse(source);
  if (parsed.getEscapeCharacter() !== "\\") throw builderLacks("the escape directive");
  const lines = source.split(/\r\n?|\n/);
  const instructions = parsed.getInstructions().map((found, index): Instruction => {
    const keyword = KEYWORDS.find((known) => known === found.getKeyword());
    if (!keyword) throw builderLacks(`the instruction ${found.getInstruction()}`);
    const [flag] = found instanceof ModifiableInstruction ? found.getFlags() : [];
    if (flag) throw builderLacks(`${keyword} --${flag.getName()}`);
    if ((found instanceof Run || found instanceof Copy) && found.getHeredocs().length > 0) {
      throw builderLacks(`${keyword} with a here-document`);
    }
    if (found instanceof From && (index > 0 || found.getBuildStage())) throw builderLacks("build stages");
    // One range for each line, without the backslashes and comments between them.
    const parts = found
      .getArgumentsRanges()
      .map(({ start, end }) => lines[start.line]?.slice(start.character, end.character));
    return { keyword, text: parts.join("") };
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
