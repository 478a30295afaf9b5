// How `--scenario` names several ids: in a list with commas, and with * and ? as a shell has them.

import { escapeRegExp } from "es-toolkit";

/** A value with nothing in it stays, so that it is refused and does not select all. */
export function itemsOf(values: string[]): string[] {
  return values.flatMap((value) => {
    const items = value
      .split(",")
      .map((item) => item.trim())
      .filter(Boolean);
    return items.length > 0 ? items : [value];
  });
}

export const isPattern = (item: string): boolean => /[*?]/.test(item);

export function matches(pattern: string, id: string): boolean {
  const source = escapeRegExp(pattern)
    .replace(/(\\\*)+/g, ".*")
    .replaceAll("\\?", ".");
  return new RegExp(`^${source}$`).test(id);
}
