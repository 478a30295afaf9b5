// Takes a JSON value apart, so that a field keeps its path when its neighbours come, go or change places.

import { isPlainObject, uniq } from "es-toolkit";

/** An item of a list is named in square brackets. */
export type Path = string[];

export interface Field {
  path: Path;
  isPart: boolean;
  text: string;
  content?: unknown;
}

/** The last step of the path to a field that has the items of a list, one on each line. */
export const ORDER = "(order)";

/** What names an item, in lists of Kubernetes' and of func.yaml. */
const NAMING_KEYS = ["mountPath", "name", "type", "key", "path"];
/** In these lists the order is what they mean. */
const ORDERED = ["steps", "initContainers"];

/** By path, with the value itself and every part of it. */
export function fieldsOf(root: unknown, at: Path, steady: (text: string) => string): Map<string, Field> {
  const fields = new Map<string, Field>();
  const add = (path: Path, text: string, content?: unknown): void => {
    fields.set(JSON.stringify(path), { path, isPart: content !== undefined, text, content });
  };
  const textOf = (value: unknown): string => {
    if (typeof value !== "string") return steady(JSON.stringify(value));
    // Masks trim a line, and a stray newline or space in a value is a change.
    const lines = value.split("\n").map((line) => line.replace(/\S(.*\S)?/, steady));
    return lines.length > 2 ? lines.join("\n") : JSON.stringify(lines.join("\n"));
  };
  const visit = (value: unknown, path: Path): void => {
    if (value === undefined) return;
    if (!isPlainObject(value) && !(Array.isArray(value) && value.every(isPlainObject))) {
      add(path, textOf(value));
      return;
    }
    add(path, "", value);
    if (!Array.isArray(value)) for (const [key, part] of Object.entries(value)) visit(part, [...path, steady(key)]);
    else {
      const names = namesOf(value, steady);
      for (const [index, item] of value.entries()) visit(item, [...path, `[${names[index]}]`]);
      if (ORDERED.includes(path.at(-1) ?? "")) add([...path, ORDER], names.join("\n"));
    }
  };
  visit(root, at);
  return fields;
}

function namesOf(items: Record<PropertyKey, unknown>[], steady: (text: string) => string): string[] {
  for (const key of NAMING_KEYS) {
    const names = items.flatMap(({ [key]: name }) => (typeof name === "string" && name ? steady(name) : []));
    if (uniq(names).length === items.length) return names;
  }
  return items.map((_, index) => `${index}`);
}

export function formatPath(path: Path): string {
  const step = (key: string): string => (key.startsWith("[") ? key : /^[\w() -]+$/.test(key) ? `.${key}` : `[${key}]`);
  return path.map(step).join("").replace(/^\./, "");
}
