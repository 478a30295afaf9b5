export const FORMATS = ["human", "plain", "json", "yaml", "url"] as const;

/** Lines whose cells are aligned in columns. */
export function table(rows: string[][]): string {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const widths = (rows[0] ?? []).map((_, column) => width(column));
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return rows.map((row) => `${line(row).trimEnd()}\n`).join("");
}

/** The library is slow to load, and few calls need it. */
export async function toYaml(value: unknown): Promise<string> {
  return (await import("./yaml-output.ts")).format(value);
}
