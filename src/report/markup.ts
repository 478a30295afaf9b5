import { printable } from "../util/text.ts";

/** HTML or XML that is already safe to write. */
export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type Content = Markup | string | number | false | undefined | Content[];

/** A template in which every value is text, in an element or a quoted attribute, unless it is `Markup` itself. */
export function markup(parts: TemplateStringsArray, ...values: Content[]): Markup {
  // Unlike `join`, adding strings does not copy them, which a large page would pay for at each level.
  return new Markup(parts.reduce((source, part, index) => source + part + render(values[index]), ""));
}

function render(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.reduce<string>((source, each) => source + render(each), "");
  if (content === false || content === undefined) return "";
  return printable(String(content)).replace(/[&<>"']/g, (char) => ENTITIES[char] ?? char);
}

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };
